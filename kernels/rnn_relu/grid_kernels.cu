// The cooperative grid, with plain multiply-adds.
#include "kernels/rnn_relu/simt_grid.h"

namespace gpubench::rnn_relu {

// A thread takes four sequences, all four units, and one of the chunk's eight words. Neighbouring
// lanes read the same word of weights, which shared memory then serves to them at once.
template <typename T, int kWarp>
struct FmaProduct {
  using Element = T;
  using State = float;
  using Word = Four<T>;
  struct Vectors {
    Four<float> rows[4];
  };
  struct Sums {
    float at[4 * kFmaUnits];
  };

  static constexpr int kUnits = kFmaUnits;
  static constexpr int kDepth = kFmaDepth;
  static constexpr int kTilesAtOnce = kFmaTilesAtOnce;
  static constexpr int kAhead = 1;
  static constexpr int kWords = kDepth / 4;

  static GPUBENCH_DEVICE Vectors load(const float* chunk, int lane, int rows) {
    const auto* own =
        reinterpret_cast<const simt::Bytes16*>(chunk) + (lane % 4 * kWords) + (lane / 4);
    Vectors vectors{};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((4 * i) + (lane % 4) >= rows) continue;
      vectors.rows[i] =
          __builtin_bit_cast(Four<float>, simt::load_coherent(own + (4 * i * kWords)));
    }
    return vectors;
  }

  static GPUBENCH_DEVICE void multiply(Sums& sums, const Vectors& vectors, const Word* chunk,
                                       int lane) {
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) {
      const Four<float> weights = widen_four(chunk[(unit * kWords) + (lane / 4)]);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        add_products(sums.at[(i * kUnits) + unit], vectors.rows[i], weights);
    }
  }

  // Summing over the eight words leaves each lane with two neighbouring units of one sequence.
  static GPUBENCH_DEVICE void store(Sums& sums, float* tile, int lane) {
    fold<8, kWarp>(sums.at, 16);
    fold<4, kWarp>(sums.at, 8);
    fold<2, kWarp>(sums.at, 4);
    const int row = (lane / 8 * 4) + (lane % 4);
    reinterpret_cast<FloatPair*>(tile)[(2 * row) + (lane / 4 % 2)] = {sums.at[0], sums.at[1]};
  }
};

GPUBENCH_BOUNDED_KERNEL(rnn_grid_fp32, kGridThreads, GridArgs,
                        recur_in_grid<FmaProduct<float, kWarp>>)
GPUBENCH_BOUNDED_KERNEL(rnn_grid_fp16, kGridThreads, GridArgs,
                        recur_in_grid<FmaProduct<simt::Fp16, kWarp>>)
GPUBENCH_BOUNDED_KERNEL(rnn_grid_bf16, kGridThreads, GridArgs,
                        recur_in_grid<FmaProduct<simt::Bf16, kWarp>>)

}  // namespace gpubench::rnn_relu
