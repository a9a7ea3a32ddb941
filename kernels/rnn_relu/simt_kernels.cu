#include "device/simt.h"
#include "kernels/rnn_relu/args.h"

namespace gpubench::rnn {

struct Tiles {
  // The extra column puts the rows of a tile in different banks.
  float vectors[kTile][kTile + 1];
  float weights[kTile][kTile + 1];
};

// The output that this thread owns.
struct Place {
  int y;
  int x;
  std::int64_t row;
  int column;

  GPUBENCH_DEVICE explicit Place(const Product& product)
      : y(static_cast<int>(simt::thread_in_block() / kTile)),
        x(static_cast<int>(simt::thread_in_block() % kTile)) {
    const unsigned tiles_across = (product.columns + kTile - 1) / kTile;
    row = (std::int64_t{simt::block_index() / tiles_across} * kTile) + y;
    column = static_cast<int>(simt::block_index() % tiles_across * kTile) + x;
  }
  [[nodiscard]] GPUBENCH_DEVICE bool inside(const Product& product) const {
    return row < product.rows && column < product.columns;
  }
};

template <typename T>
GPUBENCH_DEVICE float element(const void* array, std::int64_t index) {
  return simt::widen(static_cast<const T*>(array)[index]);
}

// The whole block must call this.
template <typename T>
GPUBENCH_DEVICE float dot(const Product& product, const Place& at) {
  auto& tiles = simt::block_shared<Tiles>();
  const std::int64_t weight_row = at.column - at.x + at.y;
  float sum = 0;
  for (int base = 0; base < product.depth; base += kTile) {
    const int k = base + at.x;
    tiles.vectors[at.y][at.x] =
        k < product.depth && at.row < product.rows
            ? element<T>(product.vectors, (at.row * product.vector_stride) + k)
            : 0.0F;
    tiles.weights[at.y][at.x] = k < product.depth && weight_row < product.columns
                                    ? element<T>(product.weights, (weight_row * product.depth) + k)
                                    : 0.0F;
    simt::block_barrier();
#pragma unroll
    for (int i = 0; i < kTile; ++i) sum += tiles.vectors[at.y][i] * tiles.weights[at.x][i];
    simt::block_barrier();
  }
  return sum;
}

template <typename T>
GPUBENCH_DEVICE void project(const ProjectArgs& args) {
  const Product& product = args.product;
  const Place at(product);
  float sum = product.weights != nullptr ? dot<T>(product, at) : 0.0F;
  if (!at.inside(product)) return;
  if (product.weights == nullptr) {
    sum = element<T>(product.vectors, (at.row * product.vector_stride) + at.column);
  }
  if (args.input_bias != nullptr) {
    sum += element<T>(args.input_bias, at.column) + element<T>(args.recurrent_bias, at.column);
  }
  args.projected[(at.row * product.columns) + at.column] = sum;
}

template <typename T>
GPUBENCH_DEVICE void step(const StepArgs& args) {
  const Place at(args.product);
  float sum = dot<T>(args.product, at);
  if (!at.inside(args.product)) return;
  sum += args.projected[(at.row * args.projected_stride) + at.column];
  const T state = simt::narrow<T>(sum < 0 ? 0.0F : sum);  // Unlike fmaxf, this keeps a NaN.
  static_cast<T*>(args.state)[(at.row * args.state_stride) + at.column] = state;
  if (args.final_state != nullptr) {
    static_cast<T*>(args.final_state)[(at.row * args.product.columns) + at.column] = state;
  }
}

GPUBENCH_KERNEL(rnn_project_fp32, ProjectArgs, project<float>)
GPUBENCH_KERNEL(rnn_project_fp16, ProjectArgs, project<simt::Fp16>)
GPUBENCH_KERNEL(rnn_project_bf16, ProjectArgs, project<simt::Bf16>)
GPUBENCH_KERNEL(rnn_step_fp32, StepArgs, step<float>)
GPUBENCH_KERNEL(rnn_step_fp16, StepArgs, step<simt::Fp16>)
GPUBENCH_KERNEL(rnn_step_bf16, StepArgs, step<simt::Bf16>)

}  // namespace gpubench::rnn
