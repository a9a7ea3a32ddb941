#include "commands/compare/baseline/own_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/errors.h"
#include "core/files.h"
#include "workload/workload.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Only its folder's links are followed, since a library is often a link to its latest version.
fs::path located(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
}

void check_files(const char* side, const std::set<std::string>& paths, const fs::path& own_suite,
                 const fs::path& other_suite) {
  // The checkouts are where the two suites' paths part.
  fs::path own = located(own_suite).parent_path();
  fs::path other = located(other_suite).parent_path();
  if (own == other) return;
  while (own.filename() == other.filename()) {
    own = own.parent_path();
    other = other.parent_path();
  }
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    const fs::path file = located(path);
    if (!is_within(file, other) || (is_within(own, other) && is_within(file, own))) continue;
    const fs::path twin = own / file.lexically_relative(other);
    if (!fs::is_regular_file(twin) || file_hash(twin) == file_hash(file)) continue;
    throw InputError(fmt::format(
        "the {} side would load '{}', which is the other side's, in place of its own '{}'; use "
        "relative paths in the suite, and keep both checkouts off LD_LIBRARY_PATH and "
        "PYTHONPATH, or name the module's folder in 'include'",
        side, printable(file.string()), printable(twin.string())));
  }
}

}  // namespace

void check_own_files(const char* side, const Plan& plan, const fs::path& own_suite,
                     const fs::path& other_suite) {
  std::set<std::string> seen;
  std::set<std::string> paths;
  for (const Case& item : plan.cases) {
    if (!item.to_be_measured() || !item.recipe || !seen.insert(item.recipe->routine.path).second)
      continue;
    const auto defined = find_workload(plan.workloads, item.workload).define(*item.recipe);
    std::ranges::move(defined->code_paths(), std::inserter(paths, paths.end()));
  }
  check_files(side, paths, own_suite, other_suite);
}

void check_own_modules(const char* side, const Results& results, const fs::path& own_suite,
                       const fs::path& other_suite) {
  std::set<std::string> paths;
  for (const Measurement& measured : results.measurements) {
    if (measured.python)
      std::ranges::copy(measured.python->unwatched_files, std::inserter(paths, paths.end()));
  }
  check_files(side, paths, own_suite, other_suite);
}

}  // namespace gpubench
