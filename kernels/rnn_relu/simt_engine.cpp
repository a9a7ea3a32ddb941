// Each layer is one projection of all its inputs, and then its recurrence. The recurrence takes a
// skipped input as it is, and projects a small one itself.
#include <string>

#include "core/arithmetic.h"
#include "kernels/common/tiled_gemm_args.h"
#include "kernels/rnn_relu/engine.h"
#include "kernels/rnn_relu/simt_layouts.h"

namespace gpubench::rnn_relu {
namespace {

bool is_on_cores(const Setting& setting) {
  return setting.method.products == Products::tensor_cores;
}

// `job` is the middle of the kernel's name, and `width` its end.
template <typename Args>
Kernel<Args> load(const Setting& setting, const std::string& job, const std::string& width = "") {
  const Dtype dtype = setting.tensors.dtype;
  const std::string entry = (is_on_cores(setting) ? "rnn_matrix_" : "rnn_") + job + "_" +
                            std::string(name_of(dtype)) + (width.empty() ? "" : "_" + width);
  Device& device = setting.device;
  if (!is_on_cores(setting)) {
    return job == "grid" ? device.load_with_launch_shared<Args>(rnn_relu_grid_image(), entry)
                         : device.load<Args>(rnn_relu_image(), entry);
  }
  const KernelImage& image =
      dtype == Dtype::tf32 ? rnn_relu_tensor_image() : rnn_relu_matrix_image();
  return job == "project" ? device.load<Args>(image, entry)
                          : device.load_with_launch_shared<Args>(image, entry);
}

class Projection {
 public:
  Projection(const Setting& setting, std::int64_t layer, float* projected)
      : weights_(setting.upload(setting.problem.of_each_direction(layer, &CellWeights::input))),
        kernel_(load<ProjectArgs>(setting, "project")) {
    const Dimensions& size = setting.problem.size;
    const int side = is_on_cores(setting) ? kLargeGemmTile : kSmallGemmTile;
    const int threads =
        is_on_cores(setting) ? kMatrixGemmWarps * setting.device.info().warp_size : kFmaGemmThreads;
    shape_ = {.blocks = static_cast<std::uint32_t>(gemm_tiles(size.rows(), side) *
                                                   gemm_tiles(size.output_width(), side)),
              .threads = static_cast<std::uint32_t>(threads)};
    args_ = {.input = setting.tensors.input_of(layer),
             .weights = weights_.on(setting.stream),
             .projected = projected,
             .rows = size.rows(),
             .columns = static_cast<int>(size.output_width()),
             .depth = static_cast<int>(size.input_width(layer))};
  }

  void launch(Stream& stream) const { stream.launch(kernel_, shape_, args_); }

 private:
  Buffer weights_;
  Kernel<ProjectArgs> kernel_;
  LaunchShape shape_;
  ProjectArgs args_{};
};

class Recurrence {
 public:
  virtual ~Recurrence() = default;
  [[nodiscard]] virtual bool fuses(std::int64_t /*steps*/, std::int64_t /*input_width*/) const {
    return false;
  }
  // A row-major matrix of weights, as the kernel reads it.
  [[nodiscard]] virtual std::vector<float> arrange(const std::vector<float>& matrix,
                                                   std::int64_t depth) const = 0;
  virtual void launch(Stream& stream, const LayerArgs& layer) = 0;
};

class Stepwise final : public Recurrence {
 public:
  explicit Stepwise(const Setting& setting) : kernel_(load<StepArgs>(setting, "step")) {}

  [[nodiscard]] std::vector<float> arrange(const std::vector<float>& matrix,
                                           std::int64_t /*depth*/) const override {
    return matrix;
  }

  void launch(Stream& stream, const LayerArgs& layer) override {
    const std::int64_t blocks = std::int64_t{layer.directions} * ceil_div(layer.batch, kStepTile) *
                                ceil_div(layer.hidden, kStepTile);
    for (int turn = 0; turn < layer.steps; ++turn) {
      stream.launch(
          kernel_, {.blocks = static_cast<std::uint32_t>(blocks), .threads = kStepTile * kStepTile},
          {.layer = layer, .turn = turn});
    }
  }

 private:
  Kernel<StepArgs> kernel_;
};

class InBlock final : public Recurrence {
 public:
  InBlock(const Setting& setting, BlockPlan plan)
      : plan_(std::move(plan)), kernel_(load<BlockArgs>(setting, "block", plan_.width)) {}

  [[nodiscard]] bool fuses(std::int64_t steps, std::int64_t input_width) const override {
    return plan_.fuses(steps, input_width);
  }

  [[nodiscard]] std::vector<float> arrange(const std::vector<float>& matrix,
                                           std::int64_t depth) const override {
    return tile_matrix(matrix, depth, plan_.weights, 1);
  }

  void launch(Stream& stream, const LayerArgs& layer) override {
    const bool is_fused = layer.input_is == Input::fused;
    const int blocks = layer.directions * ceil_div(layer.batch, plan_.sequences);
    stream.launch(kernel_,
                  {.blocks = static_cast<std::uint32_t>(blocks),
                   .threads = static_cast<std::uint32_t>(plan_.threads * (is_fused ? 2 : 1)),
                   .shared_bytes = plan_.shared_bytes(is_fused)},
                  {.layer = layer, .units = plan_.weights.rows, .chunks = plan_.weights.chunks});
  }

 private:
  BlockPlan plan_;
  Kernel<BlockArgs> kernel_;
};

class InGrid final : public Recurrence {
 public:
  InGrid(const Setting& setting, const GridPlan& plan)
      : plan_(plan),
        states_(setting.zeros(plan.state_bytes)),
        barrier_(setting.zeros(sizeof(std::uint32_t))),
        kernel_(load<GridArgs>(setting, "grid")) {}

  [[nodiscard]] std::vector<float> arrange(const std::vector<float>& matrix,
                                           std::int64_t depth) const override {
    return tile_matrix(matrix, depth, plan_.weights, plan_.layout.unit_groups);
  }

  void launch(Stream& stream, const LayerArgs& layer) override {
    stream.launch(kernel_, plan_.shape,
                  {.layer = layer,
                   .layout = plan_.layout,
                   .states = states_.on(stream),
                   .barrier = barrier_.on<std::uint32_t>(stream)});
  }

 private:
  GridPlan plan_;
  Buffer states_;
  Buffer barrier_;
  Kernel<GridArgs> kernel_;
};

std::unique_ptr<Recurrence> make_recurrence(const Setting& setting) {
  const Method& method = setting.method;
  const Dimensions& size = setting.problem.size;
  const Dtype dtype = setting.tensors.dtype;
  const DeviceInfo& device = setting.device.info();
  if (method.impl == Impl::stepwise) return std::make_unique<Stepwise>(setting);
  if (method.impl == Impl::persistent_block) {
    if (const auto plan = plan_block(size.hidden, method.products, dtype, device))
      return std::make_unique<InBlock>(setting, *plan);
  } else if (const auto plan = plan_grid(size, method.products, dtype, device)) {
    return std::make_unique<InGrid>(setting, *plan);
  }
  throw std::logic_error("a kernel was chosen that cannot hold the layer");
}

class SimtEngine final : public Engine {
 public:
  explicit SimtEngine(const Setting& setting)
      : stream_(setting.stream), recurrence_(make_recurrence(setting)) {
    for (std::int64_t layer = 0; layer < setting.problem.size.layers; ++layer)
      layers_.push_back(make_layer(setting, layer));
  }

  void forward() override {
    for (const Layer& layer : layers_) {
      if (layer.projection) layer.projection->launch(stream_);
      recurrence_->launch(stream_, layer.args);
    }
  }

  void poison_scratch() override {
    if (projected_) stream_.fill(*projected_, kPoison);
  }

 private:
  struct Layer {
    Buffer weights;
    Buffer bias;
    std::optional<Projection> projection;
    LayerArgs args;
  };

  [[nodiscard]] Input input_to(const Dimensions& size, std::int64_t layer) const {
    if (layer == 0 && size.skip_input) return Input::skipped;
    return recurrence_->fuses(size.steps, size.input_width(layer)) ? Input::fused
                                                                   : Input::projected;
  }

  Layer make_layer(const Setting& setting, std::int64_t index) {
    const Problem& problem = setting.problem;
    const Dimensions& size = problem.size;
    const Tensors& tensors = setting.tensors;
    const Input input = input_to(size, index);
    const auto arranged = [&](const CellWeights& cell) {
      std::vector<float> weights = recurrence_->arrange(cell.recurrent, size.hidden);
      if (input != Input::fused) return weights;
      const std::vector<float> more = recurrence_->arrange(cell.input, size.input_width(index));
      weights.insert(weights.end(), more.begin(), more.end());
      return weights;
    };
    Layer layer{.weights = setting.upload(problem.of_each_direction(index, arranged)),
                .bias = setting.device.upload(
                    stream_, problem.of_each_direction(index, &CellWeights::summed_bias))};
    const std::int64_t state = index * size.directions * size.state_size();
    layer.args = {.weights = layer.weights.on(stream_),
                  .bias = layer.bias.on<float>(stream_),
                  .input = tensors.input_of(index),
                  .h0 = tensors.advance(tensors.h0, state),
                  .output = tensors.layers[index],
                  .h_n = tensors.advance(tensors.h_n, state),
                  .step_rows = static_cast<int>(size.row(1, 0)),
                  .sequence_rows = static_cast<int>(size.row(0, 1)),
                  .steps = static_cast<int>(size.steps),
                  .batch = static_cast<int>(size.batch),
                  .hidden = static_cast<int>(size.hidden),
                  .directions = static_cast<int>(size.directions),
                  .input_width = static_cast<int>(size.input_width(index)),
                  .input_is = input};
    if (input != Input::projected) return layer;

    if (!projected_) {
      projected_ = setting.device.allocate(Memory::device,
                                           size.rows() * size.output_width() * sizeof(float));
    }
    auto* const projected = projected_->on<float>(stream_);
    layer.projection.emplace(setting, index, projected);
    layer.args.input = projected;
    layer.args.input_width = static_cast<int>(size.output_width());
    return layer;
  }

  Stream& stream_;
  std::unique_ptr<Recurrence> recurrence_;
  std::optional<Buffer> projected_;  // The layers take turns at it.
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Engine> make_simt_engine(const Setting& setting) {
  return std::make_unique<SimtEngine>(setting);
}

}  // namespace gpubench::rnn_relu
