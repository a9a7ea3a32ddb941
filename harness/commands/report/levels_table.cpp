#include "commands/report/levels_table.h"

#include <fmt/format.h>

#include "core/units.h"
#include "model/metric.h"

namespace gpubench {
namespace {

std::string range_text(Interval bytes) {
  return format_bytes(bytes.low) + " to " + format_bytes(bytes.high);
}

std::string capacity_text(const CacheLevel& level) {
  if (level.capacity) return range_text(*level.capacity);
  return level.is_memory ? "" : "at least " + format_bytes(level.footprints.high);
}

}  // namespace

std::string level_name(std::span<const CacheLevel> levels, std::size_t index) {
  return levels[index].is_memory ? "memory" : fmt::format("level {}", index + 1);
}

Table tabulate_levels(std::span<const CacheLevel> levels) {
  Table table{
      .columns = {{"plateau"}, {"latency", true}, {"cycles", true}, {"footprints"}, {"capacity"}}};
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const std::optional<double> cycles = levels[i].cycles;
    table.rows.push_back({{level_name(levels, i)},
                          {format_seconds(levels[i].seconds), Tone::strong},
                          {cycles ? format_metric(metrics::kCyclesPerLoad, *cycles) : ""},
                          {range_text(levels[i].footprints)},
                          {capacity_text(levels[i])}});
  }
  if (levels.empty()) {
    table.rows.push_back(
        {{"none: sweep more footprints, or closer ones", Tone::doubtful}, {}, {}, {}, {}});
  }
  return table;
}

}  // namespace gpubench
