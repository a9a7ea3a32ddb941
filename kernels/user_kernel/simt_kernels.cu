#include "device/simt.h"
#include "kernels/user_kernel/args.h"

namespace gpubench::user_kernel {

GPUBENCH_DEVICE void add_checksum(const ChecksumArgs& args) {
  const auto* const words = reinterpret_cast<const std::uint64_t*>(args.bytes);
  const std::int64_t count = args.size / 8;
  std::uint64_t sum = 0;
  for (std::int64_t i = simt::thread_index(); i < count; i += simt::thread_count()) {
    sum += checksum_term(words[i], i);
  }
  if (simt::thread_index() == 0) {
    std::uint64_t rest = 0;
    for (std::int64_t i = 8 * count; i < args.size; ++i) rest = (rest << 8U) | args.bytes[i];
    sum += checksum_term(rest, count);
  }
  simt::atomic_add(args.sums + simt::thread_in_block(), sum);
}

GPUBENCH_KERNEL(user_checksum, ChecksumArgs, add_checksum)

}  // namespace gpubench::user_kernel
