#include <algorithm>

#include "core/heartbeat.h"
#include "kernels/rnn_relu/cpu_kernel.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn {
namespace {

// Aligned, because a vector that straddles two cache lines costs two loads.
Buffer::Storage pack(const std::vector<float>& matrix, std::int64_t units, Dtype dtype) {
  if (matrix.empty()) return {};
  const std::int64_t depth = std::ssize(matrix) / units;
  std::vector<float> packed(round_up(units, kPanel) * depth);
  for (std::int64_t unit = 0; unit < units; ++unit) {
    for (std::int64_t k = 0; k < depth; ++k) {
      packed[(((unit / kPanel * depth) + k) * kPanel) + (unit % kPanel)] =
          matrix[(unit * depth) + k];
    }
    heartbeat();
  }
  const std::vector<std::byte> bytes = encode(packed, dtype);
  Buffer::Storage storage = Buffer::heap_storage(bytes.size());
  std::ranges::copy(bytes, storage.get());
  return storage;
}

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Problem& problem, const Tensors& tensors, int threads) : threads_(threads) {
    const Dimensions& size = problem.size;
    const std::int64_t padded = round_up(size.hidden, kPanel);
    const auto keep = [&](Buffer::Storage storage) {
      return storage_.emplace_back(std::move(storage)).get();
    };
    const auto floats = [&](std::int64_t count) {
      return reinterpret_cast<float*>(keep(Buffer::heap_storage(count * sizeof(float))));
    };
    float* const wide_input = floats(size.rows() * std::max(size.inputs, size.output_width()));
    float* const projected = floats(size.rows() * padded);
    float* const states = floats(2 * size.batch * padded);

    for (std::int64_t index = 0; index < size.cells(); ++index) {
      const CellWeights& cell = problem.cells[index];
      const std::int64_t layer = index / size.directions;
      float* const bias = floats(padded);
      std::fill_n(bias, padded, 0.0F);
      std::ranges::transform(cell.input_bias, cell.recurrent_bias, bias, std::plus());
      cells_.push_back({.size = size,
                        .dtype = tensors.dtype,
                        .direction = index % size.directions,
                        .input_width = size.input_width(layer),
                        .input = tensors.input_of(layer),
                        .input_weights = keep(pack(cell.input, size.hidden, tensors.dtype)),
                        .recurrent_weights = keep(pack(cell.recurrent, size.hidden, tensors.dtype)),
                        .bias = bias,
                        .h0 = tensors.advance(tensors.h0, index * size.state_size()),
                        .output = tensors.layers[layer],
                        .h_n = tensors.advance(tensors.h_n, index * size.state_size()),
                        .wide_input = wide_input,
                        .projected = projected,
                        .states = states});
    }
  }

  void forward() override {
    run_team(threads_, [&](TeamMember member) {
      for (const CpuCellArgs& cell : cells_) run_cell(cell, member);
    });
  }

 private:
  int threads_;
  std::vector<Buffer::Storage> storage_;
  std::vector<CpuCellArgs> cells_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Problem& problem, const Tensors& tensors,
                                        int threads) {
  return std::make_unique<CpuEngine>(problem, tensors, threads);
}

}  // namespace gpubench::rnn
