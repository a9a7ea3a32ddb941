// What the two files of GPU kernels have in common.
#pragma once

#include "kernels/common/tiled_gemm.h"
#include "kernels/gemm/args.h"

namespace gpubench::gemm {

struct Fp8AsFp16 {
  using Bits = std::uint8_t;
  using Staged = std::uint16_t;
  unsigned shift;

  GPUBENCH_DEVICE Staged operator()(Bits bits) const {
    return static_cast<Staged>(((bits & 0x80U) << 8U) | ((bits & 0x7fU) << shift));
  }
};

template <typename T, typename Sum>
GPUBENCH_DEVICE void store_as(const GemmArgs<Sum>& args, std::int64_t at, Sum sum) {
  sum *= args.alpha;
  if (args.beta != 0) sum += args.beta * static_cast<Sum>(static_cast<const T*>(args.c)[at]);
  static_cast<T*>(args.d)[at] = static_cast<T>(sum);
}

// D's columns lie in one piece, so they are the tile's rows.
template <typename Cores, typename Stager>
GPUBENCH_DEVICE void multiply(const GemmArgs<typename Cores::Sum>& args, Stager stager = {}) {
  using Sum = typename Cores::Sum;
  const std::int64_t product = simt::block_index() / args.tiles;
  GemmFactor a = args.a;
  GemmFactor b = args.b;
  a.data = static_cast<const char*>(a.data) + (product * args.a_batch_bytes);
  b.data = static_cast<const char*>(b.data) + (product * args.b_batch_bytes);
  const auto store = [&](std::int64_t column, std::int64_t row, Sum sum) {
    const std::int64_t at = (((product * args.b.lines) + column) * args.ldc) + row;
    if constexpr (std::is_same_v<Sum, float>) {
      if (args.output == Output::fp16) return store_as<simt::Fp16>(args, at, sum);
      if (args.output == Output::bf16) return store_as<simt::Bf16>(args, at, sum);
    }
    store_as<Sum>(args, at, sum);
  };
  tiled::multiply_tile<Cores>(b, a, args.depth, simt::block_index() % args.tiles, stager, store);
}

}  // namespace gpubench::gemm
