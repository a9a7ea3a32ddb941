#include "kernels/common/tiles.h"
#include "kernels/memcpy/args.h"

namespace gpubench::memcpy_workload {

struct alignas(16) Halves {
  std::uint64_t low;
  std::uint64_t high;
};

// The 16 bytes that start `shift` bytes, from 1 to 15, into the first of two words.
GPUBENCH_DEVICE Halves straddling(Halves first, Halves second, unsigned shift) {
  const bool late = shift >= 8;
  const std::uint64_t low = late ? first.high : first.low;
  const std::uint64_t middle = late ? second.low : first.high;
  const std::uint64_t high = late ? second.high : second.low;
  const unsigned bits = shift % 8 * 8;
  // In two steps, since a shift by 64 is undefined.
  return {(low >> bits) | (middle << 1U << (63 - bits)),
          (middle >> bits) | (high << 1U << (63 - bits))};
}

template <int kPerThread>
GPUBENCH_DEVICE void copy_range(const CopyArgs& args, BlockPlace place) {
  const WordSplit split = split_into_words(args.to, args.bytes);
  std::uint8_t* const to = args.to + split.head;
  const std::uint8_t* const from = args.from + split.head;
  const auto shift = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % 16);
  if (shift == 0) {
    for_each_word<kPerThread>(
        split.words,
        [=](std::int64_t i) { return reinterpret_cast<const simt::Bytes16*>(from)[i]; },
        [=](std::int64_t i, simt::Bytes16 word) { reinterpret_cast<simt::Bytes16*>(to)[i] = word; },
        place);
  } else {
    // Two loads make each word, so half as many words need as many registers.
    const auto* const below = reinterpret_cast<const Halves*>(from - shift);
    for_each_word<kPerThread / 2>(
        split.words, [=](std::int64_t i) { return straddling(below[i], below[i + 1], shift); },
        [=](std::int64_t i, Halves word) { reinterpret_cast<Halves*>(to)[i] = word; }, place);
  }
  split.for_each_odd_byte(place, [&](std::int64_t i) { args.to[i] = args.from[i]; });
}

template <int kPerThread>
GPUBENCH_DEVICE void copy_alone(const CopyArgs& args) {
  copy_range<kPerThread>(args, own_place());
}

// Blocks are dealt to the copies in turn, so that all advance together.
template <int kPerThread>
GPUBENCH_DEVICE void copy_together(const TogetherArgs& args) {
  const unsigned parts = simt::block_count() < args.count ? args.count : simt::block_count();
  for (unsigned part = simt::block_index(); part < parts; part += simt::block_count()) {
    const unsigned which = part % args.count;
    const CopyArgs own = args.copies[which];
    copy_range<kPerThread>(own, {part / args.count, (parts - which + args.count - 1) / args.count});
  }
}

GPUBENCH_KERNEL(copy_bytes_x4, CopyArgs, copy_alone<4>)
GPUBENCH_KERNEL(copy_bytes_x8, CopyArgs, copy_alone<8>)
GPUBENCH_KERNEL(copy_together_x4, TogetherArgs, copy_together<4>)
GPUBENCH_KERNEL(copy_together_x8, TogetherArgs, copy_together<8>)

}  // namespace gpubench::memcpy_workload
