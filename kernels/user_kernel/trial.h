#pragma once

#include <memory>

#include "kernels/user_kernel/code_files.h"
#include "kernels/user_kernel/contents.h"
#include "workload/workload.h"

namespace gpubench::user_kernel {

// A recipe, with its code as it was read.
struct Definition {
  KernelRecipe recipe;
  CodeFiles code;
  CodeFiles reference_code;
};

// The definition must outlive it.
std::unique_ptr<Trial> make_trial(const Definition& definition, TensorFiles& files,
                                  const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::user_kernel
