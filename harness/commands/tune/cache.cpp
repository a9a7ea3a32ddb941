#include "commands/tune/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/descriptor.h"
#include "core/files.h"
#include "formats/json_fields.h"
#include "suite/encoding.h"
#include "workload/case_code_hash.h"
#include "workload/case_hashes.h"

namespace gpubench {

template <>
inline constexpr auto kFields<tune::DeviceModel> = std::tuple(
    field("name", &tune::DeviceModel::name), field("backend", &tune::DeviceModel::backend),
    field("arch", &tune::DeviceModel::arch), field("processors", &tune::DeviceModel::processors),
    field("warp_size", &tune::DeviceModel::warp_size));

template <>
inline constexpr auto kFields<tune::Entry> = std::tuple(
    field("benchmark", &tune::Entry::benchmark), field("workload", &tune::Entry::workload),
    field("params", &tune::Entry::params), field("source_hash", &tune::Entry::source_hash),
    field("device", &tune::Entry::device), field("choice", &tune::Entry::choice),
    field("ties", &tune::Entry::ties), field("seconds", &tune::Entry::seconds),
    field("verified", &tune::Entry::verified), field("driver", &tune::Entry::driver),
    field("timer", &tune::Entry::timer), field("date", &tune::Entry::date));

namespace tune {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormat = "gpubench-tuning";
constexpr int kVersion = 1;

// The file itself is replaced, so the lock is on another beside it.
class CacheLock {
 public:
  explicit CacheLock(const fs::path& cache)
      : path_(fs::weakly_canonical(cache).string() + ".lock") {
    constexpr mode_t kForEveryone = 0666;
    while (true) {
      file_ =
          Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kForEveryone));
      if (!file_.valid() || flock(file_.get(), LOCK_EX) != 0) {
        if (errno == EINTR) continue;
        throw CouldNotTell(fmt::format("cannot lock '{}': {}", printable(path_), errno_text()));
      }
      // The last holder removes it, and a lock on a removed file keeps nobody out.
      struct stat held{};
      struct stat named{};
      if (fstat(file_.get(), &held) == 0 && stat(path_.c_str(), &named) == 0 &&
          held.st_ino == named.st_ino)
        return;
    }
  }
  CacheLock(const CacheLock&) = delete;
  CacheLock& operator=(const CacheLock&) = delete;
  ~CacheLock() { unlink(path_.c_str()); }

 private:
  std::string path_;
  Descriptor file_;
};

// The document is kept whole, so that what an application adds to it survives a merge.
struct Cache {
  Json document = {{"format", kFormat}, {"version", kVersion}, {"entries", Json::array()}};
  std::vector<Entry> entries;
};

// Copying or writing a deep document would overflow the stack. The parser can tell a callback the
// depth, but then takes time that grows with the square of a list's length.
void check_depth(std::string_view text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && depth++ > kDeepest) throw InputError("it is nested too deeply");
  }
}

Cache parse(const std::string& text) try {
  Cache cache;
  if (trim(text).empty()) return cache;
  check_depth(text);
  cache.document = Json::parse(text);
  const Json& top = cache.document;
  if (!top.is_object() || top.value("format", Json()) != kFormat)
    throw InputError("it is not a tuning cache");
  if (top.at("version") != kVersion) {
    throw InputError(fmt::format("it has version {}, and this gpubench reads {}",
                                 dump(top.at("version")), kVersion));
  }
  top.at("entries").get_to(cache.entries);
  return cache;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  throw InputError(fmt::format("it is damaged:{}", message.substr(message.find(']') + 1)));
}

Cache load(const fs::path& path) {
  const std::string bytes = read_file(path, std::size_t{1} << 30U);
  return at_location({printable(path.string())}, [&] { return parse(to_utf8(bytes)); });
}

Cache load_if_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) ? load(path) : Cache{};
}

// Candidates run different files only if a tuned text names a header or its folder.
std::string hash_of_candidates(const Benchmark& benchmark, const Case& item) {
  std::set<std::string> hashes{item.kernel_hash};
  for (const Axis& axis : benchmark.tune) {
    for (const Value& value : axis.values) {
      if (!std::holds_alternative<std::string>(value)) continue;
      Params params = item.params;
      params.set(axis.spec->name, value);
      hashes.insert(code_hash_of(*benchmark.workload, params));
    }
  }
  std::string all;
  for (const std::string& hash : hashes) all += hash;
  return hashes.size() == 1 ? all : content_hash(all);
}

}  // namespace

std::string Entry::case_key() const {
  std::string key = fmt::format("{:?} {:?} {:?} {:?} {:?} {} {}", benchmark, workload, device.name,
                                device.backend, device.arch, device.processors, device.warp_size);
  // As text, since JSON does not keep 2.0 apart from 2.
  for (const auto& [name, value] : params) key += fmt::format(" {:?}={:?}", name, to_text(value));
  return key;
}

Entry entry_for(const Benchmark& benchmark, const Case& item, const DeviceInfo& device,
                const std::string& build) {
  Entry entry{
      .benchmark = item.benchmark,
      .workload = item.workload,
      .params = item.params,
      .source_hash = item.recipe ? hash_of_candidates(benchmark, item) : build,
      .device = {device.name, device.backend, device.arch, device.processors, device.warp_size},
      .driver = device.driver};
  for (const ParamSpec& spec : benchmark.workload->schema().params) {
    const bool chosen = std::ranges::count(item.tunable, spec.name) != 0 ||
                        (spec.is_method && !item.requested.has(spec.name));
    if (chosen || spec.type == ParamType::file) entry.params.erase(spec.name);
  }
  // The source's hash covers these.
  entry.params.erase(kProblemHash);
  entry.params.erase(kCheckHash);
  return entry;
}

std::vector<Entry> read_cache(const fs::path& path) { return load(path).entries; }

void check_cache(const fs::path& path) {
  if (is_pipe_or_device(path))
    throw InputError(in_quotes(path.string()) + " must be an ordinary file");
  check_writable(path);
  load_if_present(path);
}

void store(const fs::path& path, std::span<const Entry> fresh) {
  // Other branches of the same checkout, and the old side of --against, may still want theirs.
  constexpr std::size_t kOtherSourcesKept = 3;
  const CacheLock lock(path);
  Cache cache = load_if_present(path);
  Json& entries = cache.document["entries"];
  std::map<std::string, std::set<std::string>> sources_kept;
  for (const Entry& entry : fresh) {
    sources_kept.try_emplace(entry.case_key());
    cache.entries.push_back(entry);
    entries.push_back(entry);
  }
  Json kept = Json::array();
  for (std::size_t index = entries.size(); index-- > 0;) {
    const Entry& entry = cache.entries[index];
    if (const auto found = sources_kept.find(entry.case_key()); found != sources_kept.end()) {
      std::set<std::string>& sources = found->second;
      if (sources.size() > kOtherSourcesKept || !sources.insert(entry.source_hash).second) continue;
    }
    kept.push_back(std::move(entries[index]));
  }
  std::ranges::reverse(kept.get_ref<Json::array_t&>());
  entries = std::move(kept);
  write_atomically(path, [&](std::ostream& out) { out << dump(cache.document, 2) << '\n'; });
}

}  // namespace tune
}  // namespace gpubench
