// The values in a user's buffers: making them, and comparing them.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/user_kernel/layout.h"
#include "workload/workload.h"

namespace gpubench::user_kernel {

using Bytes = std::vector<std::byte>;

// Reads each file once. Every member throws InputError.
class TensorFiles {
 public:
  // Checks that they fit their buffers. Empty if there are none.
  std::string hash_of(const std::vector<Slot>& slots);
  std::string hash_of(const TensorSource& source, const Slot& slot);
  // Converted to the buffer's type.
  Bytes load(const TensorSource& source, const Slot& slot);

 private:
  struct File {
    Safetensors tensors;
    std::string hash;
  };
  const File& open(const TensorSource& source, const Slot& slot);

  std::map<std::string, File> files_;
};

// The same on every machine, and for each buffer's name and seed its own.
Bytes generate(const Slot& slot, std::uint64_t generation = 0);

// A value passes within atol + rtol x |expected|. By default rtol follows from the type, and
// atol is rtol times the element's ErrorScale.
struct Tolerance {
  std::optional<double> rtol;
  std::optional<double> atol;
};

// What is in an output before a launch. An integer has no NaN, so the reference gets another.
std::uint8_t poison_for(Dtype type, bool for_reference);
// The first element that is one, such as "y[3]".
std::optional<std::string> find_nan(const Slot& slot, std::span<const std::byte> values);
bool has_finite_value(const Slot& slot, std::span<const std::byte> values);
// Whether the last few of a buffer's initial values, unless they are all alike, are still there.
bool has_untouched_end(const Slot& slot, std::span<const std::byte> initial,
                       std::span<const std::byte> after);
// Says where and how they differ, if they do. In `record`, it raises the counters rtol, atol and
// max_abs_error to this comparison's.
std::optional<std::string> find_mismatch(const Slot& slot, std::span<const std::byte> found,
                                         std::span<const std::byte> expected,
                                         const Tolerance& tolerance, Counters* record = nullptr);

}  // namespace gpubench::user_kernel
