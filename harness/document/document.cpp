#include "document/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace gpubench {

std::vector<std::size_t> Table::used_columns() const {
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::any_of(rows, [&](const auto& row) { return !row[i].text.empty(); })) {
      used.push_back(i);
    }
  }
  return used;
}

namespace doc {
namespace {

struct IsEmpty {
  bool operator()(const Cell& paragraph) const { return paragraph.text.empty(); }
  bool operator()(const Heading& /*heading*/) const { return false; }
  bool operator()(const Lines& lines) const { return lines.empty(); }
  bool operator()(const Table& table) const { return table.rows.empty(); }
  bool operator()(const List& list) const { return list.items.empty(); }
  bool operator()(const Fold& fold) const { return std::visit(*this, fold.content); }
  bool operator()(const Figures& some) const { return some.figures.empty(); }
};

}  // namespace

void Section::add(Block block) {
  if (!std::visit(IsEmpty(), block)) blocks.push_back(std::move(block));
}

void Section::add(std::string label, std::string text, Tone tone) {
  if (text.empty()) return;
  if (blocks.empty() || !std::holds_alternative<Lines>(blocks.back())) blocks.emplace_back(Lines());
  std::get<Lines>(blocks.back()).push_back({std::move(label), std::move(text), tone});
}

std::string showing(std::size_t shown, std::size_t total, std::string_view noun,
                    std::string_view which) {
  if (shown >= total) return "";
  return fmt::format("Showing the {} {} of {} {}s.", which, shown, total, noun);
}

Interval extent_of(const std::vector<Series>& series) {
  Interval values{std::numeric_limits<double>::max(), 0};
  Interval whole = values;
  for (const Series& each : series) {
    for (const Point& point : each.points) {
      const Interval reach = point.interval.value_or(Interval{point.y, point.y});
      values = {std::min(values.low, point.y), std::max(values.high, point.y)};
      whole = {std::min(whole.low, reach.low), std::max(whole.high, reach.high)};
    }
  }
  constexpr double kFurthest = 1.25;
  return {std::max(whole.low, values.low / kFurthest),
          std::min(whole.high, values.high * kFurthest)};
}

}  // namespace doc
}  // namespace gpubench
