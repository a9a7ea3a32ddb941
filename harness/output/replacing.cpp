#include "output/replacing.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "core/errors.h"
#include "core/files.h"
#include "core/replacement.h"
#include "core/text.h"
#include "output/file_contents.h"
#include "run/outcome.h"
#include "run/run_state.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

// Why the earlier file must be kept, to follow "since". Empty if it need not be.
using Loss = std::string_view;

constexpr Loss kOtherDevice = "it has results of a device that the new one lacks";
constexpr Loss kMoreCases = "it has measurements that the new one lacks";

Loss loss_of_cases(const FileContents& earlier, const FileContents& fresh, Source source) {
  if (!std::ranges::includes(fresh.wrong_results, earlier.wrong_results)) {
    return "it records a wrong result";
  }
  // Other cases are what an edited suite asks for, unless the run was spoilt or only narrowed.
  const bool asks_for_others =
      source == Source::whole_run && std::ranges::any_of(fresh.cases, [&](const auto& each) {
        return !earlier.cases.contains(each.first);
      });
  for (const auto& [key, coverage] : earlier.cases) {
    if (coverage == Coverage::none) continue;
    if (!fresh.devices.contains(key.first)) return kOtherDevice;
    const auto now = fresh.cases.find(key);
    if (now == fresh.cases.end() ? !asks_for_others : now->second < coverage) return kMoreCases;
    const bool is_other_run = source == Source::stored && earlier.date != fresh.date;
    if (is_other_run && coverage != Coverage::unfinished) return "it is of another run";
  }
  return {};
}

struct Pending {
  const NewFile* file = nullptr;
  std::unique_ptr<Replacement> replacement;
  Loss loss;
  bool read_by_case = false;
  bool in_doubt = false;  // Its format does not show all that a run may have lost.
};

void weigh(Pending& pending, Source source) {
  const Replacement& replacement = *pending.replacement;
  if (std::error_code error; !fs::exists(replacement.target(), error)) return;
  const FileContents earlier = contents_of(replacement.target());
  if (earlier.is_disposable) return;
  const FileContents fresh = contents_of(replacement.path());
  if (!earlier.hash.empty() && earlier.hash == fresh.hash) return;
  if (source == Source::editable) {
    pending.loss = "it differs, and may have been written by hand";
  } else if (earlier.kind != fresh.kind) {
    pending.loss = earlier.kind == "results" ? "it has results, and the new one has none"
                                             : "it is another kind of file";
  } else if (earlier.has_cases) {
    pending.read_by_case = true;
    pending.loss = loss_of_cases(earlier, fresh, source);
  } else if (source != Source::stored) {
    pending.in_doubt = true;
    const bool is_narrower = fresh.case_count > 0 && fresh.case_count < earlier.case_count;
    if (is_narrower || fresh.unmeasured > earlier.unmeasured) pending.loss = kMoreCases;
    if (!std::ranges::includes(fresh.devices, earlier.devices)) pending.loss = kOtherDevice;
  }
}

// A run's JSON speaks for its other files. Without one, a broken run is taken to have lost
// something.
void settle_doubts(std::vector<Pending>& all, Source source) {
  const auto json = std::ranges::find_if(all, &Pending::read_by_case);
  const Loss guess = source == Source::broken_run ? "this run did not measure everything" : "";
  const Loss loss = json != all.end() ? json->loss : guess;
  for (Pending& pending : all) {
    if (pending.in_doubt && pending.loss.empty()) pending.loss = loss;
  }
}

std::string cannot_write(const NewFile& file) {
  const std::string cause = errno_text();
  return fmt::format("cannot write '{}': {}", printable(file.path.string()), cause);
}

void commit(const Pending& pending, Observer& observer) {
  const Replacement& replacement = *pending.replacement;
  const fs::path kept = pending.loss.empty() ? fs::path() : keep_dated(replacement.target());
  if (!replacement.commit()) {
    const std::string problem = cannot_write(*pending.file);
    std::error_code ignored;
    fs::remove(kept, ignored);
    throw CouldNotTell(problem);
  }
  if (kept.empty()) return;
  observer.notice(fmt::format("the earlier '{}' is kept as '{}', since {}",
                              printable(pending.file->path.string()), printable(kept.string()),
                              pending.loss));
}

}  // namespace

Source source_of(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const bool shortened = std::ranges::any_of(
      cases, [](const Case& item) { return has_code(item.warnings, kTimeLimitCode); });
  const bool measured = std::ranges::count(cases, Status::ok, &Case::status) != 0;
  return measured && !shortened && !is_unfinished(results) ? Source::whole_run : Source::broken_run;
}

std::vector<std::string> replace_files(std::span<const NewFile> files, Source source,
                                       Observer& observer) {
  std::vector<std::string> problems;
  std::vector<Pending> all;
  std::vector<const NewFile*> pipes;
  for (const NewFile& file : files) {
    if (is_pipe_or_device(file.path)) {
      pipes.push_back(&file);
      continue;
    }
    auto replacement = std::make_unique<Replacement>(file.path);
    if (replacement->fill(file.write)) {
      weigh(all.emplace_back(Pending{.file = &file, .replacement = std::move(replacement)}),
            source);
    } else {
      problems.push_back(cannot_write(file));
    }
  }
  settle_doubts(all, source);
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const CouldNotTell& problem) {
      problems.emplace_back(problem.what());
    }
  };
  for (const Pending& pending : all) attempt([&] { commit(pending, observer); });
  // They come last, since a pipe may wait for ever for its reader.
  for (const NewFile* pipe : pipes) attempt([&] { write_atomically(pipe->path, pipe->write); });
  return problems;
}

}  // namespace gpubench
