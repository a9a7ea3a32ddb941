// The cooperative grid, with plain multiply-adds.
#include "kernels/rnn_relu/simt_grid.h"

namespace gpubench::rnn_relu {

struct alignas(2 * sizeof(float)) FloatPair {
  float first;
  float second;
};

// A thread takes four sequences, all four units, and one of the chunk's eight words. Neighbouring
// lanes read the same word of weights, which shared memory then serves to them at once.
template <typename T, int kWarp>
struct FmaGridProduct {
  using Element = T;
  using State = T;
  using Word = PackedFour<T>;
  struct Vectors {
    Word rows[4];
  };
  struct Sums {
    float at[4 * kFmaUnits];
  };

  static constexpr int kLanes = kFmaLanes;
  static constexpr int kUnits = kFmaUnits;
  static constexpr int kDepth = kFmaDepth;
  static constexpr int kUnitsAtOnce = fma_units_at_once(sizeof(T));
  static constexpr int kRoundsInGroup = 1;
  static constexpr int kWords = kDepth / 4;

  static GPUBENCH_DEVICE State stage(T value) { return value; }
  static GPUBENCH_DEVICE unsigned in_chunk(unsigned sequence, unsigned k) {
    return (sequence * kDepth) + k;
  }

  static GPUBENCH_DEVICE Vectors load(const State* chunk, int lane, int rows) {
    Vectors vectors;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int word = (least((4 * i) + (lane % 4), rows - 1) * kWords) + (lane / 4);
      vectors.rows[i] = simt::load_coherent(reinterpret_cast<const Word*>(chunk) + word);
    }
    return vectors;
  }

  static GPUBENCH_DEVICE void multiply(Sums& sums, const Vectors& vectors, const Word* tile,
                                       int lane) {
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) {
      const FourFloats weights = widen_four<T>(tile[(unit * kWords) + (lane / 4)]);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        add_products(sums.at[(i * kUnits) + unit], widen_four<T>(vectors.rows[i]), weights);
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
  static GPUBENCH_DEVICE Place place_of_sum(int index) { return {index / kUnits, index % kUnits}; }
};

GPUBENCH_BOUNDED_KERNEL(rnn_grid_fp32, kGridThreads, GridArgs,
                        recur_in_grid<FmaGridProduct<float, kWarp>>)
GPUBENCH_BOUNDED_KERNEL(rnn_grid_fp16, kGridThreads, GridArgs,
                        recur_in_grid<FmaGridProduct<simt::Fp16, kWarp>>)
GPUBENCH_BOUNDED_KERNEL(rnn_grid_bf16, kGridThreads, GridArgs,
                        recur_in_grid<FmaGridProduct<simt::Bf16, kWarp>>)

}  // namespace gpubench::rnn_relu
