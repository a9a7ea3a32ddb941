// The fields of a row of Google Benchmark's JSON.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/enum_names.h"

namespace gpubench {

// Any other number in a row is a counter.
inline bool is_google_benchmark_field(std::string_view key) {
  constexpr auto kKeys =
      names("name", "family_index", "per_family_instance_index", "run_name", "run_type",
            "repetitions", "repetition_index", "threads", "aggregate_name", "aggregate_unit",
            "error_occurred", "error_message", "skipped", "skip_message", "iterations", "real_time",
            "cpu_time", "time_unit", "bytes_per_second", "label");
  return std::ranges::find(kKeys, key) != kKeys.end();
}

}  // namespace gpubench
