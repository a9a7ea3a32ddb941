// `{from, to, times}` and `{from, to, step}`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/device_info.h"
#include "workload/schema.h"

namespace gpubench {

struct Range {
  long double from = 0;
  long double to = 0;
  long double stride = 0;  // A factor if it is geometric.
  bool geometric = false;

  // At most this many: a small factor gives some integers twice, and they are kept once.
  [[nodiscard]] long double count() const;
  [[nodiscard]] std::vector<Value> values(ParamType type) const;
};

// One of sizes, some of them relative to the device. It is a single value, its text, until a plan
// is made.
struct RelativeRange {
  std::string from;
  std::string to;
  std::string stride;
  bool geometric = false;

  // "4KiB to 4 x llc times 2".
  [[nodiscard]] std::string text() const;
  static std::optional<RelativeRange> from_text(const std::string& text);
  // Throws InputError.
  [[nodiscard]] Range on(const DeviceInfo& device) const;
};

// True if it becomes several values once the device is known: `each`, or a RelativeRange.
bool stands_for_several(const ParamSpec& spec, const Value& value);

}  // namespace gpubench
