#include "device/simt.h"
#include "kernels/memcpy/args.h"

namespace gpubench::copy {

GPUBENCH_DEVICE void copy_words(const CopyArgs& args) {
  const auto* from = reinterpret_cast<const simt::Bytes16*>(args.from);
  auto* to = reinterpret_cast<simt::Bytes16*>(args.to);
  const std::int64_t words = args.bytes / 16;
  const std::int64_t stride = simt::thread_count();

  std::int64_t word = simt::thread_index();
  for (; word + ((kLoadsInFlight - 1) * stride) < words; word += kLoadsInFlight * stride) {
    simt::Bytes16 held[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) held[i] = from[word + (i * stride)];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) to[word + (i * stride)] = held[i];
  }
  for (; word < words; word += stride) to[word] = from[word];

  const std::int64_t leftover = (words * 16) + simt::thread_index();
  if (leftover < args.bytes) args.to[leftover] = args.from[leftover];
}

GPUBENCH_KERNEL(copy_bytes, CopyArgs, copy_words)

}  // namespace gpubench::copy
