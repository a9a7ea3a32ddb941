// Suites from text, with the built-in workloads.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "kernels/builtin.h"
#include "suite/expansion.h"
#include "support/support.h"

namespace gpubench::test {

using Texts = std::vector<std::string>;

inline Suite suite_of(const std::string& text) {
  return parse_suite(text, "s.yaml", builtin_workloads());
}

inline std::vector<Case> cases_of(const std::string& text) {
  return expand_suite(suite_of(text), {});
}

// A suite of one benchmark. The `keys` start at line 3, column 3.
inline std::string benchmark(std::string_view workload, std::string_view keys) {
  return fmt::format("benchmarks:\n- workload: {}\n  {}\n", workload, keys);
}

inline Texts ids_of(const std::vector<Case>& cases) {
  Texts ids;
  ids.reserve(cases.size());
  for (const Case& item : cases) ids.push_back(item.id);
  return ids;
}

inline std::string refusal_of(const std::string& text) {
  return error_from([&] { cases_of(text); });
}

}  // namespace gpubench::test
