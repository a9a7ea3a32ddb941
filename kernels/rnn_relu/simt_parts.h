// What the GPU kernels have in common.
#pragma once

#include "kernels/common/tiled_gemm.h"
#include "kernels/rnn_relu/args.h"

namespace gpubench::rnn_relu {

// These move in one instruction.
template <typename T>
struct alignas(4 * sizeof(T)) Four {
  T at[4];
};
struct alignas(2 * sizeof(float)) FloatPair {
  float first;
  float second;
};

template <typename T>
GPUBENCH_DEVICE Four<float> widen_four(const Four<T>& from) {
  const Four<T> four = from;
  return {{simt::widen(four.at[0]), simt::widen(four.at[1]), simt::widen(four.at[2]),
           simt::widen(four.at[3])}};
}

GPUBENCH_DEVICE void add_products(float& sum, const Four<float>& left, const Four<float>& right) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += left.at[i] * right.at[i];
}

template <typename T>
GPUBENCH_DEVICE float element(const void* array, std::int64_t index) {
  return simt::widen(static_cast<const T*>(array)[index]);
}

template <typename T, typename Cores, typename Stager>
GPUBENCH_DEVICE void project(const ProjectArgs& args) {
  const bool has_weights = args.weights != nullptr;
  tiled::multiply_tile<Cores>(
      {args.input, args.rows, args.depth, 1}, {args.weights, args.columns, args.depth, 1},
      has_weights ? args.depth : 0, simt::block_index(), Stager{},
      [&](std::int64_t row, std::int64_t column, float sum) {
        const std::int64_t unit = column < args.depth ? column : column - args.depth;
        if (!has_weights) sum = element<T>(args.input, (row * args.depth) + unit);
        args.projected[(row * args.columns) + column] = sum + args.bias[column];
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
