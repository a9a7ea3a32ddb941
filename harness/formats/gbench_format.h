// Google Benchmark's JSON.
#pragma once

#include <algorithm>
#include <ostream>
#include <string_view>

#include "model/results.h"

namespace gpubench {

// A round is a repetition.
void write_google_benchmark(std::ostream& out, const Results& results);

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
