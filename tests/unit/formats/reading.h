// Results from text.
#pragma once

#include <sstream>
#include <string>

#include "formats/formats.h"
#include "formats/read_results.h"
#include "kernels/builtin.h"
#include "support/support.h"

namespace gpubench::test {

inline Results results_of(std::string_view text) {
  return read_results(TempFolder().write("r.json", text), builtin_workloads());
}

inline std::string refusal_of(std::string_view text) {
  return error_from([&] { results_of(text); });
}

inline std::string json_of(const Results& results) {
  std::ostringstream out;
  write_json(out, results);
  return out.str();
}

// `from` must occur.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

inline std::vector<double> samples_of(const Results& results, std::size_t index) {
  std::vector<double> samples;
  for (const Round& round : results.measurement_of(index).rounds) {
    samples.insert(samples.end(), round.samples.begin(), round.samples.end());
  }
  return samples;
}

}  // namespace gpubench::test
