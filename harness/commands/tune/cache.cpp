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
#include "formats/model_fields.h"
#include "suite/encoding.h"
#include "workload/case_hashes.h"

namespace gpubench {

template <>
inline constexpr auto kFields<tune::DeviceModel> = [](auto& visit, auto& model) {
  visit(field("name", model.name), field("backend", model.backend), field("arch", model.arch),
        field("processors", model.processors), field("warp_size", model.warp_size));
};

template <>
inline constexpr auto kFields<tune::Entry> = [](auto& visit, auto& entry) {
  visit(field("benchmark", entry.benchmark), field("workload", entry.workload),
        field("params", entry.params), field("source_hash", entry.source_hash),
        field("device", entry.device), field("choice", entry.choice), field("ties", entry.ties),
        field("seconds", entry.seconds), field("verified", entry.verified),
        field("driver", entry.driver), field("timer", entry.timer), field("date", entry.date));
};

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

// The JSON is kept whole, so that what an application adds to it survives a merge.
struct Cache {
  std::unique_ptr<JsonReader> json;
  std::vector<Entry> entries;
};

auto or_damaged(const auto& read) try { return read(); } catch (const InputError& error) {
  throw InputError(fmt::format("it is damaged: {}", error.what()));
}

Cache parse(std::string text) {
  if (trim(text).empty()) {
    const std::vector<Entry> none;
    text =
        json_object(field("format", kFormat), field("version", kVersion), field("entries", none));
  }
  auto json =
      or_damaged([&] { return std::make_unique<JsonReader>(std::move(text), JsonRules::strict); });
  const JsonValue top = json->top();
  if (top.kind() != JsonValue::Kind::object || to_json(top.find("format")) != to_json(kFormat)) {
    throw InputError("it is not a tuning cache");
  }
  if (const JsonValue version = top.at("version");
      !version.is_number() || version.number() != kVersion) {
    throw InputError(
        fmt::format("it has version {}, and this gpubench reads {}", to_json(version), kVersion));
  }
  auto entries = or_damaged([&] { return top.at("entries").as<std::vector<Entry>>(); });
  return {std::move(json), std::move(entries)};
}

Cache load(const fs::path& path) {
  std::string bytes = read_file(path, std::size_t{1} << 30U);
  return at_location({printable(path.string())}, [&] { return parse(to_utf8(std::move(bytes))); });
}

Cache load_if_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) ? load(path) : parse("");
}

// For each entry, whether it stays. Those from `first_fresh` on are new.
std::vector<bool> entries_kept(std::span<const Entry> entries, std::size_t first_fresh) {
  // Other branches of the same checkout, and the old side of --against, may still want theirs.
  constexpr std::size_t kOtherSourcesKept = 3;
  std::map<std::string, std::set<std::string>> sources_kept;
  for (const Entry& entry : entries.subspan(first_fresh))
    sources_kept.try_emplace(entry.case_key());
  std::vector<bool> kept(entries.size(), true);
  for (std::size_t index = entries.size(); index-- > 0;) {
    const Entry& entry = entries[index];
    if (const auto found = sources_kept.find(entry.case_key()); found != sources_kept.end()) {
      std::set<std::string>& sources = found->second;
      kept[index] = sources.size() <= kOtherSourcesKept && sources.insert(entry.source_hash).second;
    }
  }
  return kept;
}

// Candidates run different files only if a tuned text names a header or its folder.
std::string hash_of_candidates(const Benchmark& benchmark, const Case& item) {
  std::set<std::string> hashes{item.kernel_hash};
  for (const Axis& axis : benchmark.tune) {
    for (const Value& value : axis.values) {
      if (!std::holds_alternative<std::string>(value)) continue;
      Params params = item.params;
      params.set(axis.spec->name, value);
      hashes.insert(benchmark.workload->code_hash(params));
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
  const CacheLock lock(path);
  Cache cache = load_if_present(path);
  const std::vector<JsonValue> stored = cache.json->top().items_at("entries");
  cache.entries.insert(cache.entries.end(), fresh.begin(), fresh.end());
  const std::vector<bool> kept = entries_kept(cache.entries, stored.size());
  write_atomically(path, [&](std::ostream& out) {
    JsonWriter json(out, JsonLayout::indented);
    json.object();
    for (const auto& [key, value] : cache.json->top().members()) {
      if (key != "entries") {
        json.add(key, value);
        continue;
      }
      json.array(key);
      for (std::size_t index = 0; index < kept.size(); ++index) {
        if (!kept[index]) continue;
        index < stored.size() ? json.add({}, stored[index]) : json.add({}, cache.entries[index]);
      }
      json.end();
    }
    json.end();
  });
}

}  // namespace tune
}  // namespace gpubench
