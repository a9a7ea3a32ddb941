// From a suite's sweeps to its cases, before any device is known.
#pragma once

#include <string>
#include <vector>

#include "model/case.h"
#include "suite/suite.h"

namespace gpubench {

// A pattern matches a case's whole id, or its benchmark's name.
struct CaseFilter {
  std::vector<std::string> include;  // Any of them; none means all.
  std::vector<std::string> exclude;

  [[nodiscard]] bool admits(const std::string& id, const std::string& benchmark) const;
};

// In the suite's order, with defaults filled in and data files read. Throws InputError, or
// CouldNotTell if the filter leaves nothing.
std::vector<Case> expand_suite(const Suite& suite, const CaseFilter& filter);

}  // namespace gpubench
