#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <set>

#include "core/files.h"
#include "output/outputs.h"
#include "run/context.h"
#include "workload/formula.h"

namespace gpubench {

std::string name_output(const std::string& pattern, const std::optional<Rank>& rank,
                        const std::optional<Shard>& shard) {
  constexpr auto kFieldNames = names("host", "rank", "shard", "date");
  static const std::time_t kStart = std::time(nullptr);  // The same for every file of a run.
  const std::array<std::string, kFieldNames.size()> values{
      host_name(), std::to_string(rank.value_or(Rank{}).number),
      std::to_string(shard.value_or(Shard{}).index),
      fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(kStart))};

  std::string path;
  std::set<std::string_view> used;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t end = pattern[at] == '{' ? pattern.find('}', at) : std::string::npos;
    const std::string word = end == std::string::npos ? "" : pattern.substr(at + 1, end - at - 1);
    if (!is_identifier(word)) {
      path += pattern[at];
      continue;
    }
    const std::size_t which =
        at_location({"-o"}, [&] { return choose(word, kFieldNames, "field"); });
    used.insert(kFieldNames.at(which));
    path += values.at(which);
    at = end;
  }
  const bool shared = rank && rank->total != 1 && !used.contains("rank") &&
                      !(used.contains("host") && rank->one_per_host);
  if (shared && !is_pipe_or_device(path)) {
    const std::string who = rank->total ? fmt::format("{} ranks would", *rank->total)
                                        : "the launcher gives no count of its ranks, which may";
    throw InputError(
        {"-o"}, fmt::format("{} share {}; put {{rank}} in it, as in 'out/{{host}}-{{rank}}.json'",
                            who, in_quotes(pattern)));
  }
  if (std::error_code reported_later; !used.empty()) {
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_later);
  }
  return path;
}

}  // namespace gpubench
