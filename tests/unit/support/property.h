#pragma once

#include <rapidcheck.h>

#include <cstdlib>

namespace gpubench::test {

// Checks a RapidCheck property on the same inputs in every run. RC_PARAMS="seed=N" tries others.
template <typename Property>
bool holds(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  return rc::check(property);
}

}  // namespace gpubench::test
