// What the GPU kernels have in common.
#pragma once

#include "kernels/common/tiled_gemm.h"
#include "kernels/rnn_relu/args.h"

namespace gpubench::rnn_relu {

struct alignas(4 * sizeof(float)) FourFloats {
  float at[4];
};

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == sizeof(float), std::uint32_t, std::uint16_t>;
template <typename T>
using PackedFour = tiled::Packed<BitsOf<T>, 4>;

// Of one output among those that some threads compute together.
struct Place {
  int sequence;
  int unit;

  GPUBENCH_DEVICE Place operator+(Place other) const {
    return {sequence + other.sequence, unit + other.unit};
  }
};

GPUBENCH_DEVICE int least(int a, int b) { return a < b ? a : b; }

template <typename T>
GPUBENCH_DEVICE float widen_bits(BitsOf<T> bits) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return tiled::same_bits<float>(bits);
  } else {
    return tiled::same_bits<float>(tiled::AsFloat<T>{}(bits));
  }
}

template <typename T>
GPUBENCH_DEVICE FourFloats widen_four(PackedFour<T> four) {
  return {{widen_bits<T>(four.get(0)), widen_bits<T>(four.get(1)), widen_bits<T>(four.get(2)),
           widen_bits<T>(four.get(3))}};
}

GPUBENCH_DEVICE void add_products(float& sum, const FourFloats& left, const FourFloats& right) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += left.at[i] * right.at[i];
}

template <typename T>
GPUBENCH_DEVICE float element(const void* array, std::int64_t index) {
  return simt::widen(static_cast<const T*>(array)[index]);
}

template <typename T>
GPUBENCH_DEVICE int input_bytes(const LayerArgs& layer) {
  return layer.input_is == Input::projected ? sizeof(float) : sizeof(T);
}

// A layer's input is loaded as bits and widened later, since converting it would wait for the load.
// `use` gets a pointer to the input, as bits of the right size.
template <typename T, typename Use>
GPUBENCH_DEVICE void with_input_bits(const LayerArgs& layer, const Use& use) {
  if (input_bytes<T>(layer) == sizeof(float)) {
    use(static_cast<const std::uint32_t*>(layer.input));
  } else {
    use(static_cast<const std::uint16_t*>(layer.input));
  }
}

template <typename T>
GPUBENCH_DEVICE float widen_input(const LayerArgs& layer, std::uint32_t bits) {
  return layer.input_is == Input::projected ? widen_bits<float>(bits)
                                            : widen_bits<T>(static_cast<BitsOf<T>>(bits));
}

template <typename Cores, typename Stager>
GPUBENCH_DEVICE void project(const ProjectArgs& args) {
  tiled::multiply_tile<Cores>({args.input, args.rows, args.depth, 1},
                              {args.weights, args.columns, args.depth, 1}, args.depth,
                              simt::block_index(), Stager{},
                              [&](std::int64_t row, std::int64_t column, float sum) {
                                args.projected[(row * args.columns) + column] = sum;
                              });
}

// Unlike fmaxf, this keeps a NaN.
template <typename T>
GPUBENCH_DEVICE T activate(float sum) {
  return simt::narrow<T>(sum < 0 ? 0.0F : sum);
}

// Two lanes that differ in `bit` add up their 2 * kHalf values. The lower lane keeps the first half
// of the sums and the upper the second, both at the front.
template <int kHalf, int kWarp>
GPUBENCH_DEVICE void fold(float* values, unsigned bit) {
  const unsigned lane = simt::thread_in_block() % kWarp;
  const bool upper = (lane & bit) != 0;
#pragma unroll
  for (int i = 0; i < kHalf; ++i) {
    const float low = values[i];
    const float high = values[kHalf + i];
    values[i] =
        (upper ? high : low) + simt::shuffle(upper ? low : high, static_cast<int>(lane ^ bit));
  }
}

}  // namespace gpubench::rnn_relu
