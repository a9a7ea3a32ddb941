#include <type_traits>

#include "device/simt.h"
#include "kernels/common/tiles.h"
#include "kernels/stream/args.h"

namespace gpubench::stream_workload {

using simt::Bf16;
using simt::Bytes16;
using simt::Fp16;

// The type of the arithmetic.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <typename T>
struct Word {
  static constexpr int kCount = 16 / sizeof(T);
  T each[kCount];
};

struct Operands {
  Bytes16 x;
  Bytes16 y;
};

template <bool kReadsY>
GPUBENCH_DEVICE Operands load_operands(const StreamArgs& args, std::int64_t word) {
  const Bytes16 x = static_cast<const Bytes16*>(args.x)[word];
  if constexpr (kReadsY) {
    return {x, static_cast<const Bytes16*>(args.y)[word]};
  } else {
    return {x, x};
  }
}

// The index of this thread's element after the last whole word, or -1 if it has none.
template <typename T>
GPUBENCH_DEVICE std::int64_t leftover(const StreamArgs& args) {
  const std::int64_t index = (args.bytes / 16 * Word<T>::kCount) + simt::thread_index();
  return index * std::int64_t{sizeof(T)} < args.bytes ? index : -1;
}

// Sets each element of `out` to `combine(x, y)`.
template <typename T, bool kReadsY, int kPerThread, typename Combine>
GPUBENCH_DEVICE void transform(const StreamArgs& args, const Combine& combine) {
  for_each_word<kPerThread>(
      args.bytes / 16, [&](std::int64_t word) { return load_operands<kReadsY>(args, word); },
      [&](std::int64_t word, const Operands& held) {
        auto x = __builtin_bit_cast(Word<T>, held.x);
        const auto y = __builtin_bit_cast(Word<T>, held.y);
#pragma unroll
        for (int i = 0; i < Word<T>::kCount; ++i) x.each[i] = combine(x.each[i], y.each[i]);
        static_cast<Bytes16*>(args.out)[word] = __builtin_bit_cast(Bytes16, x);
      });
  if (const std::int64_t i = leftover<T>(args); i >= 0) {
    static_cast<T*>(args.out)[i] = combine(static_cast<const T*>(args.x)[i],
                                           static_cast<const T*>(kReadsY ? args.y : args.x)[i]);
  }
}

template <int kPerThread>
GPUBENCH_DEVICE void copy(const StreamArgs& args) {
  const auto* from = static_cast<const Bytes16*>(args.x);
  auto* to = static_cast<Bytes16*>(args.out);
  for_each_word<kPerThread>(
      args.bytes / 16, [&](std::int64_t word) { return from[word]; },
      [&](std::int64_t word, const Bytes16& held) { to[word] = held; });
  if (const std::int64_t i = leftover<std::uint8_t>(args); i >= 0) {
    static_cast<std::uint8_t*>(args.out)[i] = static_cast<const std::uint8_t*>(args.x)[i];
  }
}

template <typename T, int kPerThread>
GPUBENCH_DEVICE void mul(const StreamArgs& args) {
  const Real<T> scalar = args.scalar;
  transform<T, false, kPerThread>(
      args, [&](T x, T /*y*/) { return static_cast<T>(scalar * static_cast<Real<T>>(x)); });
}

// With a scalar of 1 this is add, at the same one instruction for each element.
template <typename T, int kPerThread>
GPUBENCH_DEVICE void triad(const StreamArgs& args) {
  const Real<T> scalar = args.scalar;
  transform<T, true, kPerThread>(args, [&](T x, T y) {
    return static_cast<T>(static_cast<Real<T>>(x) + (scalar * static_cast<Real<T>>(y)));
  });
}

template <int kWarp, typename R>
GPUBENCH_DEVICE R warp_sum(R value, int lane) {
#pragma unroll
  for (int apart = kWarp / 2; apart > 0; apart /= 2) value += simt::shuffle(value, lane ^ apart);
  return value;
}

template <typename R>
struct WarpSums {
  R of[kMostWarps];
};

template <int kWarp, typename R>
GPUBENCH_DEVICE void store_block_sum(R value, R* sums) {
  auto& warps = simt::block_shared<WarpSums<R>>();
  const int thread = static_cast<int>(simt::thread_in_block());
  const int lane = thread % kWarp;
  value = warp_sum<kWarp>(value, lane);
  if (lane == 0) warps.of[thread / kWarp] = value;
  simt::block_barrier();
  if (thread >= kWarp) return;
  value = 0;
  const int count = static_cast<int>(simt::block_threads()) / kWarp;
#pragma unroll 1
  for (int warp = lane; warp < count; warp += kWarp) value += warps.of[warp];
  value = warp_sum<kWarp>(value, lane);
  if (lane == 0) sums[simt::block_index()] = value;
}

template <typename T, int kPerThread, int kWarp>
GPUBENCH_DEVICE void dot(const StreamArgs& args) {
  Real<T> sum = 0;
  const auto add = [&](T x, T y) { sum += static_cast<Real<T>>(x) * static_cast<Real<T>>(y); };
  for_each_word<kPerThread>(
      args.bytes / 16, [&](std::int64_t word) { return load_operands<true>(args, word); },
      [&](std::int64_t /*word*/, const Operands& held) {
        const auto x = __builtin_bit_cast(Word<T>, held.x);
        const auto y = __builtin_bit_cast(Word<T>, held.y);
#pragma unroll
        for (int i = 0; i < Word<T>::kCount; ++i) add(x.each[i], y.each[i]);
      });
  if (const std::int64_t i = leftover<T>(args); i >= 0) {
    add(static_cast<const T*>(args.x)[i], static_cast<const T*>(args.y)[i]);
  }
  store_block_sum<kWarp>(sum, static_cast<Real<T>*>(args.out));
}

GPUBENCH_KERNEL(stream_copy_x4, StreamArgs, copy<4>)
GPUBENCH_KERNEL(stream_copy_x8, StreamArgs, copy<8>)

GPUBENCH_KERNEL(stream_mul_fp64_x4, StreamArgs, mul<double, 4>)
GPUBENCH_KERNEL(stream_mul_fp64_x8, StreamArgs, mul<double, 8>)
GPUBENCH_KERNEL(stream_mul_fp32_x4, StreamArgs, mul<float, 4>)
GPUBENCH_KERNEL(stream_mul_fp32_x8, StreamArgs, mul<float, 8>)
GPUBENCH_KERNEL(stream_mul_fp16_x4, StreamArgs, mul<Fp16, 4>)
GPUBENCH_KERNEL(stream_mul_fp16_x8, StreamArgs, mul<Fp16, 8>)
GPUBENCH_KERNEL(stream_mul_bf16_x4, StreamArgs, mul<Bf16, 4>)
GPUBENCH_KERNEL(stream_mul_bf16_x8, StreamArgs, mul<Bf16, 8>)

GPUBENCH_KERNEL(stream_triad_fp64_x2, StreamArgs, triad<double, 2>)
GPUBENCH_KERNEL(stream_triad_fp64_x4, StreamArgs, triad<double, 4>)
GPUBENCH_KERNEL(stream_triad_fp32_x2, StreamArgs, triad<float, 2>)
GPUBENCH_KERNEL(stream_triad_fp32_x4, StreamArgs, triad<float, 4>)
GPUBENCH_KERNEL(stream_triad_fp16_x2, StreamArgs, triad<Fp16, 2>)
GPUBENCH_KERNEL(stream_triad_fp16_x4, StreamArgs, triad<Fp16, 4>)
GPUBENCH_KERNEL(stream_triad_bf16_x2, StreamArgs, triad<Bf16, 2>)
GPUBENCH_KERNEL(stream_triad_bf16_x4, StreamArgs, triad<Bf16, 4>)

GPUBENCH_KERNEL(stream_dot_fp64_x2, StreamArgs, dot<double, 2, kWarp>)
GPUBENCH_KERNEL(stream_dot_fp64_x4, StreamArgs, dot<double, 4, kWarp>)
GPUBENCH_KERNEL(stream_dot_fp32_x2, StreamArgs, dot<float, 2, kWarp>)
GPUBENCH_KERNEL(stream_dot_fp32_x4, StreamArgs, dot<float, 4, kWarp>)
GPUBENCH_KERNEL(stream_dot_fp16_x2, StreamArgs, dot<Fp16, 2, kWarp>)
GPUBENCH_KERNEL(stream_dot_fp16_x4, StreamArgs, dot<Fp16, 4, kWarp>)
GPUBENCH_KERNEL(stream_dot_bf16_x2, StreamArgs, dot<Bf16, 2, kWarp>)
GPUBENCH_KERNEL(stream_dot_bf16_x4, StreamArgs, dot<Bf16, 4, kWarp>)

}  // namespace gpubench::stream_workload
