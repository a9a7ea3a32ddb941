// Where a launch's time on the device went, as a tracing timer saw it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/round.h"

namespace gpubench {

struct KernelShare {
  std::string name;
  KernelTime per_launch;
  double share = 0;  // Of all the kernels' times together, which may overlap or leave gaps.
};

// The mean over the rounds, with the longest first.
std::vector<KernelShare> kernel_shares(std::span<const Round> rounds);

}  // namespace gpubench
