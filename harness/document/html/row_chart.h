// A chart with one value to a row. Labels are HTML, so that long names wrap.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.h"
#include "document/html/scale.h"
#include "document/text_table.h"

namespace gpubench::html {

enum class Mark : std::uint8_t { dot, bar, hollow_bar };

struct Row {
  std::string heading;  // Starts a group of rows.
  std::string label;
  double value = 0;
  std::optional<Interval> interval;
  std::optional<Interval> band;  // Shaded behind it.
  Mark mark = Mark::dot;
  Cell figure;  // The value in words.
};

// `reference` is the value that means no difference.
std::string row_chart(const std::vector<Row>& rows, const Scale& scale, double reference);

}  // namespace gpubench::html
