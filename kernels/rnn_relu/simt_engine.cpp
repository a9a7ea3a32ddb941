#include <string>

#include "core/arithmetic.h"
#include "kernels/rnn_relu/args.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn {
namespace {

LaunchShape tiles_for(const Product& product) {
  const std::int64_t tiles =
      ceil_div<std::int64_t>(product.rows, kTile) * ceil_div(product.columns, kTile);
  return {.blocks = static_cast<std::uint32_t>(tiles), .threads = kTile * kTile};
}

class SimtEngine final : public Engine {
 public:
  SimtEngine(const Problem& problem, Tensors tensors, Device& device, Stream& stream)
      : size_(problem.size),
        tensors_(std::move(tensors)),
        stream_(stream),
        projected_(device.allocate(Memory::device, size_.rows() * size_.hidden * sizeof(float))) {
    const std::string dtype(name_of(tensors_.dtype));
    project_ = device.load<ProjectArgs>(rnn_relu_image(), "rnn_project_" + dtype);
    step_ = device.load<StepArgs>(rnn_relu_image(), "rnn_step_" + dtype);
    const auto upload = [&](const std::vector<float>& values) {
      return device.upload(stream, encode(values, tensors_.dtype));
    };
    for (const CellWeights& cell : problem.cells) {
      cells_.push_back({upload(cell.input), upload(cell.recurrent), upload(cell.input_bias),
                        upload(cell.recurrent_bias)});
    }
  }

  void forward() override {
    for (std::int64_t cell = 0; cell < size_.cells(); ++cell) {
      project(cell);
      recur(cell);
    }
  }

 private:
  struct Cell {
    Buffer input;
    Buffer recurrent;
    Buffer input_bias;
    Buffer recurrent_bias;
  };

  void project(std::int64_t index) {
    Cell& cell = cells_[index];
    const std::int64_t layer = index / size_.directions;
    const ProjectArgs args{.product = {.vectors = tensors_.input_of(layer),
                                       .weights = cell.input.on(stream_),
                                       .vector_stride = size_.input_width(layer),
                                       .rows = size_.rows(),
                                       .columns = static_cast<int>(size_.hidden),
                                       .depth = static_cast<int>(size_.input_width(layer))},
                           .input_bias = cell.input_bias.on(stream_),
                           .recurrent_bias = cell.recurrent_bias.on(stream_),
                           .projected = projected_.on<float>(stream_)};
    stream_.launch(project_, tiles_for(args.product), args);
  }

  void recur(std::int64_t index) {
    const std::int64_t direction = index % size_.directions;
    StepArgs args{.product = {.vectors = tensors_.advance(tensors_.h0, index * size_.state_size()),
                              .weights = cells_[index].recurrent.on(stream_),
                              .vector_stride = size_.hidden,
                              .rows = size_.batch,
                              .columns = static_cast<int>(size_.hidden),
                              .depth = static_cast<int>(size_.hidden)},
                  .projected_stride = size_.rows_between_sequences() * size_.hidden,
                  .state_stride = size_.rows_between_sequences() * size_.output_width()};
    for (std::int64_t turn = 0; turn < size_.steps; ++turn) {
      const std::int64_t row = size_.row(size_.step_at(direction, turn), 0);
      args.projected = projected_.on<float>(stream_) + (row * size_.hidden);
      args.state = tensors_.advance(tensors_.layers[index / size_.directions],
                                    (row * size_.output_width()) + (direction * size_.hidden));
      if (turn == size_.steps - 1) {
        args.final_state = tensors_.advance(tensors_.h_n, index * size_.state_size());
      }
      stream_.launch(step_, tiles_for(args.product), args);
      args.product.vectors = args.state;
      args.product.vector_stride = args.state_stride;
    }
  }

  Dimensions size_;
  Tensors tensors_;
  Stream& stream_;
  Buffer projected_;
  std::vector<Cell> cells_;
  Kernel<ProjectArgs> project_;
  Kernel<StepArgs> step_;
};

}  // namespace

std::unique_ptr<Engine> make_simt_engine(const Problem& problem, const Tensors& tensors,
                                         Device& device, Stream& stream) {
  return std::make_unique<SimtEngine>(problem, tensors, device, stream);
}

}  // namespace gpubench::rnn
