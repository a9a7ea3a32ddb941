// The projection and both persistent kernels, on NVIDIA's tensor cores.
#include "kernels/common/matrix_cores.h"
#include "kernels/rnn_relu/simt_grid.h"

namespace gpubench::rnn_relu {

template <typename Cores>
constexpr int kPerWord = sizeof(uint4) / sizeof(typename Cores::Element);
template <typename Cores>
constexpr int kChunkDepth = kTensorChunkBytes / sizeof(typename Cores::Element);

template <typename Cores>
GPUBENCH_DEVICE void project_on_cores(const ProjectArgs& args) {
  using Element = typename Cores::Element;
  if constexpr (std::is_same_v<Cores, Tf32Cores>) {
    project<Element, tiled::Tf32MatrixCores, tiled::AsTf32>(args);
  } else {
    project<Element, tiled::HalfMatrixCores<Element, kTeam>, tiled::AsStored<std::uint16_t>>(args);
  }
}

// Where word 4 * sequence + t of a chunk of the state lies. Each line of eight words is permuted
// differently, so that neither the loads nor the stores meet in a bank.
GPUBENCH_DEVICE int swizzled(int word) { return word ^ (word / 8 * 2); }

// Eight sequences. Each warp keeps the weights of 16 units in registers, as the left operand.
template <typename Cores, int kChunks>
GPUBENCH_DEVICE void recur_on_cores(const LayerArgs& layer) {
  using Element = typename Cores::Element;
  __shared__ uint4 states[2][kChunks * kTeam];
  const int lane = threadIdx.x % kTeam;
  const int warp = threadIdx.x / kTeam;
  const int direction = blockIdx.x % layer.directions;

  const uint4* own = static_cast<const uint4*>(layer.weights) +
                     (((direction * (blockDim.x / kTeam)) + warp) * 2 * kChunks * kTeam) + lane;
  uint4 weights[2 * kChunks];
#pragma unroll
  for (int i = 0; i < 2 * kChunks; ++i) weights[i] = __ldg(own + (i * kTeam));
  for (int i = threadIdx.x; i < kChunks * kTeam; i += blockDim.x)
    states[0][i] = states[1][i] = uint4{};
  __syncthreads();

  // This lane's output i is of the unit 8 * (i / 2) and the sequence i % 2 after these.
  const int unit = (warp * kTensorBlockUnits) + (lane / 4);
  const int sequence = (blockIdx.x / layer.directions * kTensorBlockSequences) + (lane % 4 * 2);
  const auto inside = [&](int i) {
    return unit + (i / 2 * 8) < layer.hidden && sequence + (i % 2) < layer.batch;
  };
  const auto state = [&](int i) {
    return layer.state(direction, sequence + (i % 2)) + unit + (i / 2 * 8);
  };
  const int word = unit / kPerWord<Cores>;
  const int first_slot = (((word / 4 * kTeam) + swizzled((lane % 4 * 8) + (word % 4))) *
                          kPerWord<Cores>)+(unit % kPerWord<Cores>);
  const auto slot = [&](int i) { return first_slot ^ ((i % 2 * 4 * kPerWord<Cores>)+(i / 2 * 8)); };
  std::int64_t row = layer.row(direction, 0, sequence) + unit;
  const auto at = [&](int i) { return row + (i % 2 * layer.sequence_stride) + (i / 2 * 8); };
  Element values[4];
  float projected[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    values[i] = inside(i) ? static_cast<const Element*>(layer.h0)[state(i)] : Element(0.0F);
    projected[i] = inside(i) ? layer.projected[at(i)] : 0.0F;
  }

  const std::int64_t stride = layer.turn_stride(direction);
  for (int turn = 0; turn < layer.steps; ++turn, row += stride) {
    // A product takes longer to finish than to issue, so a few warps need two chains each.
    constexpr int kChains = kChunks < 8 ? 2 : 1;
    TileSums sums[kChains] = {};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sums[0][i] = projected[i];
      if (inside(i) && turn + 1 < layer.steps) projected[i] = layer.projected[at(i) + stride];
      reinterpret_cast<Element*>(states[turn % 2])[slot(i)] = values[i];
    }
    __syncthreads();
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      multiply_chunk<Cores>(sums[chunk % kChains], weights[chunk], weights[kChunks + chunk],
                            Cores::prepare(states[turn % 2][(chunk * kTeam) + swizzled(lane)]));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = activate<Element>(kChains == 1 ? sums[0][i] : sums[0][i] + sums[kChains - 1][i]);
      if (inside(i)) static_cast<Element*>(layer.output)[at(i)] = values[i];
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (inside(i)) static_cast<Element*>(layer.h_n)[state(i)] = values[i];
  }
}

// For the grid, with the sequences as the left operand.
template <typename Cores>
struct TensorProduct {
  using Element = typename Cores::Element;
  using State = Element;
  using Word = uint4;
  struct Vectors {
    uint4 top;
    uint4 bottom;
  };
  struct Sums {
    TileSums at;
  };

  static constexpr int kUnits = kTensorUnits;
  static constexpr int kDepth = kChunkDepth<Cores>;
  static constexpr int kTilesAtOnce = kTensorTilesAtOnce;
  static constexpr int kAhead = 5;

  static GPUBENCH_DEVICE Vectors load(const State* chunk, int lane, int rows) {
    const uint4* own = reinterpret_cast<const uint4*>(chunk) + lane;
    return {lane / 4 < rows ? simt::load_coherent(own) : uint4{},
            (lane / 4) + 8 < rows ? simt::load_coherent(own + kTeam) : uint4{}};
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Vectors& vectors, const Word* chunk,
                                       int lane) {
    multiply_chunk<Cores>(sums.at, Cores::prepare(vectors.top), Cores::prepare(vectors.bottom),
                          chunk[lane]);
  }
  static GPUBENCH_DEVICE void store(Sums& sums, float* tile, int lane) {
    FloatPair* own = reinterpret_cast<FloatPair*>(tile) + lane;
    own[0] = {sums.at[0], sums.at[1]};
    own[kTeam] = {sums.at[2], sums.at[3]};
  }
};

// A warp for every 16 units of that many chunks.
template <typename Cores>
constexpr int threads_for(int chunks) {
  return chunks * kChunkDepth<Cores> / kTensorBlockUnits * kTeam;
}

#define GPUBENCH_TENSOR_BLOCK(dtype, Cores, chunks)                                         \
  GPUBENCH_BOUNDED_KERNEL(rnn_tensor_block_##dtype##_x##chunks, threads_for<Cores>(chunks), \
                          LayerArgs, recur_on_cores<Cores, chunks>)
#define GPUBENCH_TENSOR_KERNELS(dtype, Cores)                                               \
  GPUBENCH_BOUNDED_KERNEL(rnn_tensor_project_##dtype, kMatrixGemmWarps* kTeam, ProjectArgs, \
                          project_on_cores<Cores>)                                          \
  GPUBENCH_BOUNDED_KERNEL(rnn_tensor_grid_##dtype, kGridThreads, GridArgs,                  \
                          recur_in_grid<TensorProduct<Cores>>)                              \
  GPUBENCH_TENSOR_BLOCK(dtype, Cores, 1)                                                    \
  GPUBENCH_TENSOR_BLOCK(dtype, Cores, 2)                                                    \
  GPUBENCH_TENSOR_BLOCK(dtype, Cores, 4)                                                    \
  GPUBENCH_TENSOR_BLOCK(dtype, Cores, 8)

GPUBENCH_TENSOR_KERNELS(fp16, Fp16Cores)
GPUBENCH_TENSOR_KERNELS(bf16, Bf16Cores)
GPUBENCH_TENSOR_KERNELS(tf32, Tf32Cores)

}  // namespace gpubench::rnn_relu
