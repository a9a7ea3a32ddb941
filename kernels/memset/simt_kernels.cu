#include "kernels/common/tiles.h"
#include "kernels/memset/args.h"

namespace gpubench::memset_workload {

template <int kPerThread>
GPUBENCH_DEVICE void fill_range(const FillArgs& args) {
  const WordSplit split = split_into_words(args.to, args.bytes);
  auto* const to = reinterpret_cast<simt::Bytes16*>(args.to + split.head);
  const std::uint32_t four = args.value * 0x01010101U;
  for_each_word<kPerThread>(
      split.words, [=](std::int64_t /*i*/) { return simt::Bytes16{four, four, four, four}; },
      [=](std::int64_t i, simt::Bytes16 word) { to[i] = word; });
  split.for_each_odd_byte(own_place(), [&](std::int64_t i) { args.to[i] = args.value; });
}

GPUBENCH_KERNEL(fill_bytes_x4, FillArgs, fill_range<4>)
GPUBENCH_KERNEL(fill_bytes_x8, FillArgs, fill_range<8>)

}  // namespace gpubench::memset_workload
