// What BabelStream's layouts have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims::babel {

inline constexpr std::int64_t kMostElements = kMostBufferBytes / 8;

// The arrays that a kernel reads or writes, or zero if there is no such kernel.
int arrays_of(std::string_view kernel);
// From "MB", "MiBytes/sec" or "gibytes_per_sec".
std::optional<Unit> unit_from(std::string_view word);

// The bytes that an array may have.
struct Range {
  double least = 0;
  double most = kMostBufferBytes;

  static Range of(const Figure& figure, double scale) {
    return {(figure.value - figure.rounding) * scale, (figure.value + figure.rounding) * scale};
  }
  [[nodiscard]] Range within(const Range& other) const {
    return {std::max(least, other.least), std::min(most, other.most)};
  }
  [[nodiscard]] bool empty() const { return least > most; }
};

// What a run says before its table.
struct BabelRun {
  std::string implementation;
  std::string device;
  bool has_two_devices = false;
  std::string memory;
  std::optional<std::int64_t> repeats;
  std::optional<std::int64_t> elements;
  std::optional<int> element_bytes;
  std::optional<Range> array;
  std::int64_t ranks = 1;
  bool timed_together = false;  // With --triad-only or --order Isolated.
  bool back_to_back = false;    // Likewise, and with no wait between launches.
  std::string group = "babelstream";
  Command command;
};

struct Row {
  std::string kernel;
  int line = 0;
  Figure rate;
  std::optional<Figure> seconds;  // Of the launch that gave the rate.

  // The size that its rate and time imply, with room for a table that was retyped.
  [[nodiscard]] Range array(const Unit& unit) const {
    if (!seconds || arrays_of(kernel) == 0) return {};
    const Range rates = Range::of(rate, unit.scale / arrays_of(kernel));
    const Range times = Range::of(*seconds, 1);
    return {rates.least * times.least * 0.9999, rates.most * times.most * 1.0001};
  }
};

// Where a table has each of its columns.
struct Columns {
  using Index = std::optional<std::size_t>;

  std::size_t count = 0;
  std::size_t name = 0;
  std::size_t rate = 1;
  Index seconds;  // The least.
  Index repeats;
  Index elements;
  Index element_bytes;
  std::optional<Unit> unit;
  bool is_csv = false;
  bool is_of_phases = false;    // Init and Read.
  bool timed_together = false;  // The rate is a mean.

  // As the tool prints them, for rows whose header is cut off.
  static Columns usual_text() { return {.count = 5, .seconds = 2}; }
  static Columns usual_csv() {
    return {.count = 8,
            .rate = 4,
            .seconds = 5,
            .repeats = 1,
            .elements = 2,
            .element_bytes = 3,
            .is_csv = true};
  }
  // Absent unless the fields are a header.
  static std::optional<Columns> from(std::vector<std::string> fields);
};

// The rows of one table, of which there is at least one. Its unit is absent if its header is.
void add_claims(const BabelRun& run, const std::vector<Row>& rows, const std::optional<Unit>& unit,
                Collector& out);

}  // namespace gpubench::claims::babel
