// The CPU's kernels in place of a GPU's.
#pragma once

#include "mock_gpu.h"
#include "model/case.h"

namespace gpubench {

// Empty for a case that they cannot stand in for.
MockKernels mock_kernels_for(const Case& item, Device& cpu);

}  // namespace gpubench
