// oneDNN's stacked layers keep the two directions apart, where PyTorch's join them, so each layer
// is a primitive of its own.
#include <array>

#include "kernels/common/onednn.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn_relu {
namespace {

// From dnnl_types.h.
constexpr int kInference = 96;
constexpr int kRelu = 32;
constexpr int kLeftToRight = 1;
constexpr int kBothConcatenated = 3;

using Arg = Onednn::Arg;
using Dims = Onednn::Dims;
using In = Onednn::In;

const VendorFunction<int(void**, void*, int, int, int, In, In, In, In, In, In, In, unsigned, float,
                         float, In)>
    kDescribeRnn{"dnnl_vanilla_rnn_forward_primitive_desc_create"};
const VendorFunction<int(void**, In, void*, In, void*, In)> kDescribeReorder{
    "dnnl_reorder_primitive_desc_create"};

class OnednnEngine final : public Engine {
 public:
  explicit OnednnEngine(const Setting& setting)
      : onednn_(setting.device.info(), setting.method.threads, "RNN") {
    for (std::int64_t layer = 0; layer < setting.problem.size.layers; ++layer)
      add_layer(setting, layer);
  }

  void forward() override {
    for (const Layer& layer : layers_) onednn_.execute(layer.primitive, layer.arguments);
    onednn_.wait();
  }

  [[nodiscard]] Counters counters() const override { return onednn_.counters(); }

 private:
  struct Layer {
    void* primitive;
    std::vector<Onednn::Argument> arguments;
  };

  // From the same allocator as our kernel's, and so in the same kind of pages.
  void* new_memory(const Setting& setting, In of_layout) {
    Buffer& buffer = buffers_.emplace_back(setting.zeros(onednn_.bytes_of(of_layout)));
    return onednn_.memory(of_layout, buffer.on(setting.stream));
  }

  // PyTorch's [direction][unit][depth], rearranged as the primitive likes it.
  void* arrange(const Setting& setting, const std::vector<float>& weights, const Dims& dims,
                In wanted) {
    const std::int64_t depth = dims[2];
    const std::int64_t matrix = depth * dims[4];
    Buffer given = setting.upload(weights);
    void* from =
        onednn_.layout(dims, setting.tensors.dtype, {dims[1] * matrix, matrix, 1, matrix, depth});
    const void* description = onednn_.create(kDescribeReorder, "dnnl_primitive_desc_destroy", from,
                                             onednn_.engine(), wanted, onednn_.engine(), nullptr);
    const std::array arguments{
        Onednn::Argument{Arg::input, onednn_.memory(from, given.on(setting.stream))},
        Onednn::Argument{Arg::output, new_memory(setting, wanted)}};
    onednn_.execute(onednn_.primitive(description), arguments);
    onednn_.wait();
    return arguments[1].memory;
  }

  void add_layer(const Setting& setting, std::int64_t layer) {
    const Problem& problem = setting.problem;
    const Dimensions& size = problem.size;
    const Tensors& tensors = setting.tensors;
    const Dtype type = tensors.dtype;
    const auto sequence_layout = [&](std::int64_t width) {
      return onednn_.layout({size.steps, size.batch, width}, type,
                            {size.row(1, 0) * width, size.row(0, 1) * width, 1});
    };
    void* input = sequence_layout(size.input_width(layer));
    void* output = sequence_layout(size.output_width());
    void* state = onednn_.layout({1, size.directions, size.batch, size.hidden}, type);
    void* bias = onednn_.layout({1, size.directions, 1, size.hidden}, Dtype::fp32);
    const Dims input_dims{1, size.directions, size.input_width(layer), 1, size.hidden};
    const Dims recurrent_dims{1, size.directions, size.hidden, 1, size.hidden};
    void* description = onednn_.create(
        kDescribeRnn, "dnnl_primitive_desc_destroy", onednn_.engine(), kInference, kRelu,
        size.directions == 2 ? kBothConcatenated : kLeftToRight, input, state,
        onednn_.any_layout(input_dims, type), onednn_.any_layout(recurrent_dims, type), bias,
        output, state, 0U, 0.0F, 0.0F, onednn_.attributes());
    const auto wanted = [&](Arg kind) { return onednn_.wanted_layout(description, kind); };
    const std::int64_t first_state = layer * size.directions * size.state_size();
    void* biases =
        buffers_
            .emplace_back(setting.device.upload(
                setting.stream, problem.of_each_direction(layer, &CellWeights::summed_bias)))
            .on(setting.stream);
    Layer& added = layers_.emplace_back(Layer{.primitive = onednn_.primitive(description)});
    added.arguments = {
        {Arg::input, onednn_.memory(input, tensors.input_of(layer))},
        {Arg::output, onednn_.memory(output, tensors.layers[layer])},
        {Arg::h0, onednn_.memory(state, tensors.advance(tensors.h0, first_state))},
        {Arg::h_n, onednn_.memory(state, tensors.advance(tensors.h_n, first_state))},
        {Arg::bias, onednn_.memory(bias, biases)},
        {Arg::weights, arrange(setting, problem.of_each_direction(layer, &CellWeights::input),
                               input_dims, wanted(Arg::weights))},
        {Arg::recurrent_weights,
         arrange(setting, problem.of_each_direction(layer, &CellWeights::recurrent), recurrent_dims,
                 wanted(Arg::recurrent_weights))},
        {Arg::scratchpad, new_memory(setting, wanted(Arg::scratchpad))}};
  }

  std::vector<Buffer> buffers_;
  Onednn onednn_;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Engine> make_onednn_engine(const Setting& setting) {
  return std::make_unique<OnednnEngine>(setting);
}

}  // namespace gpubench::rnn_relu
