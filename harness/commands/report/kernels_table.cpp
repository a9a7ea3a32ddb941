#include "commands/report/kernels_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "results/kernel_shares.h"

namespace gpubench {
namespace {

// A template's name may run to pages, and JSON has all of it.
std::string short_kernel_name(std::string_view name) {
  constexpr std::size_t kLongest = 72;
  if (name.starts_with("void ")) name.remove_prefix(std::string_view("void ").size());
  return name.size() <= kLongest ? std::string(name)
                                 : fmt::format("{}...", name.substr(0, kLongest));
}

void keep_longest(std::vector<KernelShare>& shares) {
  constexpr std::size_t kMost = 8;
  if (shares.size() <= kMost) return;
  KernelShare rest{.name = counted(shares.size() - kMost + 1, "other")};
  for (; shares.size() >= kMost; shares.pop_back()) {
    rest.per_launch.count += shares.back().per_launch.count;
    rest.per_launch.seconds += shares.back().per_launch.seconds;
    rest.share += shares.back().share;
  }
  shares.push_back(std::move(rest));
}

}  // namespace

std::optional<BenchmarkTable> tabulate_kernels(const Results& results,
                                               std::span<const Case* const> cases) {
  Table table{.columns = {{"case"}, {"kernel"}, {"count", true}, {"time", true}, {"share", true}}};
  for (const Case* item : cases) {
    std::vector<KernelShare> shares =
        kernel_shares(results.measurement_of(item - results.plan.cases.data()).rounds);
    keep_longest(shares);
    std::string label = item->id.substr(std::min(item->benchmark.size() + 1, item->id.size()));
    for (const KernelShare& each : shares) {
      table.rows.push_back({{std::exchange(label, "")},
                            {short_kernel_name(each.name)},
                            {fmt::format("{:.4g}", each.per_launch.count)},
                            {format_seconds(each.per_launch.seconds)},
                            {fmt::format("{:.1f}%", 100 * each.share), Tone::strong}});
    }
  }
  if (table.rows.empty()) return std::nullopt;
  return BenchmarkTable{cases.front(), "kernels of one launch", std::move(table),
                        BenchmarkTable::Kind::kernels};
}

}  // namespace gpubench
