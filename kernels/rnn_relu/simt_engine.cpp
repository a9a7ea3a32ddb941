// Each layer is one projection of all its inputs, and then its recurrence.
#include <bit>
#include <string>

#include "core/arithmetic.h"
#include "kernels/common/tiled_gemm_args.h"
#include "kernels/rnn_relu/engine.h"
#include "kernels/rnn_relu/simt_layouts.h"

namespace gpubench::rnn_relu {
namespace {

template <typename Args>
Kernel<Args> load(const Setting& setting, bool on_cores, const std::string& job,
                  const std::string& ending = "") {
  Dtype dtype = setting.tensors.dtype;
  if (!on_cores && dtype == Dtype::tf32) dtype = Dtype::fp32;
  const std::string entry =
      (on_cores ? "rnn_tensor_" : "rnn_") + job + "_" + std::string(name_of(dtype)) + ending;
  constexpr bool kInGrid = std::is_same_v<Args, GridArgs>;
  const KernelImage& portable = kInGrid ? rnn_relu_grid_image() : rnn_relu_image();
  const KernelImage& image = on_cores ? rnn_relu_tensor_image() : portable;
  return kInGrid ? setting.device.load_cooperative<Args>(image, entry)
                 : setting.device.load<Args>(image, entry);
}

class Projection {
 public:
  Projection(const Setting& setting, std::int64_t layer, float* projected) {
    const Dimensions& size = setting.problem.size;
    const std::int64_t depth = size.input_width(layer);
    const std::vector<float> weights =
        setting.problem.of_each_direction(layer, &CellWeights::input);
    const bool on_cores = setting.method.products == Products::tensor_cores && !weights.empty();
    weights_ = setting.upload(weights);
    bias_ = setting.device.upload(
        setting.stream, setting.problem.of_each_direction(layer, &CellWeights::summed_bias));
    kernel_ = load<ProjectArgs>(setting, on_cores, "project");
    const int side = on_cores ? kLargeGemmTile : kSmallGemmTile;
    shape_ = {.blocks = static_cast<std::uint32_t>(gemm_tiles(size.rows(), side) *
                                                   gemm_tiles(size.output_width(), side)),
              .threads = static_cast<std::uint32_t>(on_cores ? kMatrixGemmWarps * kTeam
                                                             : kFmaGemmThreads)};
    args_ = {.input = setting.tensors.input_of(layer),
             .weights = weights_.on(setting.stream),
             .bias = bias_.on<float>(setting.stream),
             .projected = projected,
             .rows = size.rows(),
             .columns = static_cast<int>(size.output_width()),
             .depth = static_cast<int>(depth)};
  }

  void launch(Stream& stream) const { stream.launch(kernel_, shape_, args_); }

 private:
  Buffer weights_;
  Buffer bias_;
  Kernel<ProjectArgs> kernel_;
  LaunchShape shape_;
  ProjectArgs args_{};
};

class Recurrence {
 public:
  virtual ~Recurrence() = default;
  // One direction's weights, as the kernel reads them.
  [[nodiscard]] virtual std::vector<float> arrange(const CellWeights& cell) const = 0;
  virtual void launch(Stream& stream, const LayerArgs& layer) = 0;
};

class Stepwise final : public Recurrence {
 public:
  explicit Stepwise(const Setting& setting) : kernel_(load<StepArgs>(setting, false, "step")) {}

  [[nodiscard]] std::vector<float> arrange(const CellWeights& cell) const override {
    return cell.recurrent;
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
  explicit InBlock(const Setting& setting)
      : hidden_(static_cast<int>(setting.problem.size.hidden)),
        tiling_(weight_tiling(setting.method.products, setting.tensors.dtype, hidden_)) {
    const Dimensions& size = setting.problem.size;
    const bool on_cores = setting.method.products == Products::tensor_cores;
    tiling_.chunks = static_cast<int>(std::bit_ceil(static_cast<unsigned>(tiling_.chunks)));
    kernel_ = load<LayerArgs>(setting, on_cores, "block", "_x" + std::to_string(tiling_.chunks));
    units_ = on_cores ? round_up(hidden_, kTensorBlockUnits) : tiling_.chunks * tiling_.depth;
    const std::int64_t sequences = on_cores ? kTensorBlockSequences : 1;
    shape_ = {
        .blocks = static_cast<std::uint32_t>(size.directions * ceil_div(size.batch, sequences)),
        .threads =
            static_cast<std::uint32_t>(on_cores ? units_ / kTensorBlockUnits * kTeam : units_)};
  }

  [[nodiscard]] std::vector<float> arrange(const CellWeights& cell) const override {
    return tile_matrix(cell.recurrent, hidden_, tiling_, units_);
  }

  void launch(Stream& stream, const LayerArgs& layer) override {
    stream.launch(kernel_, shape_, layer);
  }

 private:
  int hidden_;
  Tiling tiling_;
  int units_ = 0;  // With those that pad it.
  Kernel<LayerArgs> kernel_;
  LaunchShape shape_;
};

class InGrid final : public Recurrence {
 public:
  InGrid(const Setting& setting, const GridPlan& plan)
      : hidden_(setting.problem.size.hidden),
        tiling_(weight_tiling(setting.method.products, setting.tensors.dtype, hidden_)),
        plan_(plan),
        states_(setting.zeros(plan.state_bytes)),
        barrier_(setting.zeros(sizeof(std::uint32_t))),
        kernel_(
            load<GridArgs>(setting, setting.method.products == Products::tensor_cores, "grid")) {}

  [[nodiscard]] std::vector<float> arrange(const CellWeights& cell) const override {
    return tile_matrix(cell.recurrent, hidden_, tiling_,
                       std::int64_t{plan_.layout.unit_groups} * plan_.layout.tiles * tiling_.rows);
  }

  void launch(Stream& stream, const LayerArgs& layer) override {
    stream.launch(kernel_, plan_.shape,
                  {.layer = layer,
                   .layout = plan_.layout,
                   .states = states_.on(stream),
                   .barrier = barrier_.on<std::uint32_t>(stream)});
  }

 private:
  std::int64_t hidden_;
  Tiling tiling_;
  GridPlan plan_;
  Buffer states_;
  Buffer barrier_;
  Kernel<GridArgs> kernel_;
};

std::unique_ptr<Recurrence> make_recurrence(const Setting& setting) {
  const Method& method = setting.method;
  if (method.impl == Impl::stepwise) return std::make_unique<Stepwise>(setting);
  if (method.impl == Impl::persistent_block) return std::make_unique<InBlock>(setting);
  const std::optional<GridPlan> plan = plan_grid(setting.problem.size, method.products,
                                                 setting.tensors.dtype, setting.device.info());
  if (!plan) throw std::logic_error("a grid was chosen that cannot be resident");
  return std::make_unique<InGrid>(setting, *plan);
}

class SimtEngine final : public Engine {
 public:
  explicit SimtEngine(const Setting& setting)
      : stream_(setting.stream), recurrence_(make_recurrence(setting)) {
    const Dimensions& size = setting.problem.size;
    const Tensors& tensors = setting.tensors;
    projected_ =
        setting.device.allocate(Memory::device, size.rows() * size.output_width() * sizeof(float));
    auto* const projected = projected_.on<float>(stream_);
    for (std::int64_t layer = 0; layer < size.layers; ++layer) {
      const auto arranged = [&](const CellWeights& cell) { return recurrence_->arrange(cell); };
      Buffer weights = setting.upload(setting.problem.of_each_direction(layer, arranged));
      const std::int64_t state = layer * size.directions * size.state_size();
      const LayerArgs args{.weights = weights.on(stream_),
                           .projected = projected,
                           .h0 = tensors.advance(tensors.h0, state),
                           .output = tensors.layers[layer],
                           .h_n = tensors.advance(tensors.h_n, state),
                           .step_stride = size.row(1, 0) * size.output_width(),
                           .sequence_stride = size.row(0, 1) * size.output_width(),
                           .steps = static_cast<int>(size.steps),
                           .batch = static_cast<int>(size.batch),
                           .hidden = static_cast<int>(size.hidden),
                           .directions = static_cast<int>(size.directions)};
      Projection projection(setting, layer, projected);
      layers_.push_back({std::move(projection), std::move(weights), args});
    }
  }

  void forward() override {
    for (const Layer& layer : layers_) {
      layer.projection.launch(stream_);
      recurrence_->launch(stream_, layer.args);
    }
  }

 private:
  struct Layer {
    Projection projection;
    Buffer weights;
    LayerArgs args;
  };

  Stream& stream_;
  std::unique_ptr<Recurrence> recurrence_;
  Buffer projected_;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Engine> make_simt_engine(const Setting& setting) {
  return std::make_unique<SimtEngine>(setting);
}

}  // namespace gpubench::rnn_relu
