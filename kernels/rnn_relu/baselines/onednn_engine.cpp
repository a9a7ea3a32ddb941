// oneDNN 3, through its C interface. Its stacked layers keep the two directions apart, where
// PyTorch's join them, so each layer is a primitive of its own.
#include <fmt/format.h>

#include <array>

#include "kernels/common/vendor_calls.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn_relu {
namespace {

// From dnnl_types.h and dnnl_common_types.h.
constexpr int kOutOfMemory = 1;
constexpr int kUnimplemented = 3;
constexpr int kCpuEngine = 1;
constexpr unsigned kInOrder = 1;
constexpr int kFp16 = 1;
constexpr int kBf16 = 2;
constexpr int kFp32 = 3;
constexpr int kAnyFormat = 1;
constexpr int kInference = 96;
constexpr int kRelu = 32;
constexpr int kLeftToRight = 1;
constexpr int kBothConcatenated = 3;
constexpr int kArgumentsLayout = 255;
constexpr int kUsersScratchpad = 1;
constexpr int kStrictMath = 0;
constexpr unsigned kSequential = 1;
constexpr unsigned kOpenMp = 2;

// A reorder's source and destination are the first two.
enum class ArgKind : int {  // NOLINT(performance-enum-size): the library's.
  input = 1,
  output = 17,
  h0 = 2,
  h_n = 18,
  input_weights = 33,
  recurrent_weights = 34,
  bias = 41,
  scratchpad = 80,
};

struct ExecArg {
  ArgKind kind;
  void* memory;
};

struct Version {
  int major;
  int minor;
  int patch;
  const char* hash;
  unsigned cpu_runtime;
  unsigned gpu_runtime;
};

using Dims = std::vector<std::int64_t>;
using In = const void*;

const VendorFunction<const Version*()> kVersion{"dnnl_version"};
const VendorFunction<void(int)> kSetThreads{"omp_set_num_threads"};  // Of the OpenMP that it links.
const VendorFunction<int(void**, int, std::size_t)> kCreateEngine{"dnnl_engine_create"};
const VendorFunction<int(void**, void*, unsigned)> kCreateStream{"dnnl_stream_create"};
const VendorFunction<int(void*)> kWait{"dnnl_stream_wait"};
const VendorFunction<int(void**)> kCreateAttributes{"dnnl_primitive_attr_create"};
const VendorFunction<int(void*, int)> kSetScratchpad{"dnnl_primitive_attr_set_scratchpad_mode"};
const VendorFunction<int(void*, int)> kSetMath{"dnnl_primitive_attr_set_fpmath_mode"};
const VendorFunction<int(void**, int, const std::int64_t*, int, const std::int64_t*)>
    kStridedLayout{"dnnl_memory_desc_create_with_strides"};
const VendorFunction<int(void**, int, const std::int64_t*, int, int)> kTaggedLayout{
    "dnnl_memory_desc_create_with_tag"};
const VendorFunction<std::size_t(In)> kBytesOf{"dnnl_memory_desc_get_size"};
const VendorFunction<int(void**, In, void*, void*)> kCreateMemory{"dnnl_memory_create"};
const VendorFunction<int(void**, void*, int, int, int, In, In, In, In, In, In, In, unsigned, float,
                         float, In)>
    kDescribeRnn{"dnnl_vanilla_rnn_forward_primitive_desc_create"};
const VendorFunction<int(void**, In, void*, In, void*, In)> kDescribeReorder{
    "dnnl_reorder_primitive_desc_create"};
const VendorFunction<In(In, int, int)> kQueryLayout{"dnnl_primitive_desc_query_md"};
const VendorFunction<int(void**, In)> kCreatePrimitive{"dnnl_primitive_create"};
const VendorFunction<int(In, void*, int, const ExecArg*)> kExecute{"dnnl_primitive_execute"};

int onednn_type_of(Dtype dtype) {
  if (dtype == Dtype::fp16) return kFp16;
  return dtype == Dtype::bf16 ? kBf16 : kFp32;
}

class OnednnEngine final : public Engine {
 public:
  explicit OnednnEngine(const Setting& setting)
      : library_(require_library(VendorLibrary::onednn, setting.device.info())),
        version_(*kVersion(library_)) {
    if (version_.major != 3) {
      throw CaseFailure(Failure::declined,
                        fmt::format("this is oneDNN {}, and 3 is needed", version_.major));
    }
    if (version_.cpu_runtime == kOpenMp) {
      kSetThreads(library_, setting.method.threads);
    } else if (version_.cpu_runtime != kSequential || setting.method.threads != 1) {
      throw CaseFailure(Failure::declined,
                        "this build of oneDNN does not use OpenMP, so its threads cannot be set");
    }
    engine_ = create(kCreateEngine, "dnnl_engine_destroy", kCpuEngine, std::size_t{0});
    stream_ = create(kCreateStream, "dnnl_stream_destroy", engine_, kInOrder);
    attributes_ = create(kCreateAttributes, "dnnl_primitive_attr_destroy");
    call(kSetScratchpad, attributes_, kUsersScratchpad);  // Or each call would allocate one.
    call(kSetMath, attributes_, kStrictMath);             // Whatever the environment says.
    for (std::int64_t layer = 0; layer < setting.problem.size.layers; ++layer)
      add_layer(setting, layer);
  }

  // In the reverse order of their making.
  ~OnednnEngine() override {
    while (!objects_.empty()) objects_.pop_back();
  }

  void forward() override {
    for (const Layer& layer : layers_) {
      call(kExecute, layer.primitive, stream_, static_cast<int>(layer.arguments.size()),
           layer.arguments.data());
    }
    call(kWait, stream_);
  }

  [[nodiscard]] Counters counters() const override {
    return {
        {"library_version", (10'000 * version_.major) + (100 * version_.minor) + version_.patch}};
  }

 private:
  struct Layer {
    void* primitive;
    std::vector<ExecArg> arguments;
  };

  template <typename Signature, typename... Args>
  void call(const VendorFunction<Signature>& function, Args... args) const {
    const int status = function(library_, args...);
    if (status == 0) return;
    if (status == kUnimplemented) {
      throw CaseFailure(Failure::declined,
                        "oneDNN has no RNN of this dtype and shape for this processor");
    }
    throw CaseFailure(status == kOutOfMemory ? Failure::out_of_memory : Failure::fault,
                      fmt::format("{} returned {}", function.name, status));
  }

  template <typename Signature, typename... Args>
  void* create(const VendorFunction<Signature>& function, const char* destroy, Args... args) {
    void* object = nullptr;
    call(function, &object, args...);
    objects_.push_back(own_object(library_, object, destroy));
    return object;
  }

  // Without strides, it is dense and row-major.
  void* layout(const Dims& dims, int type, const Dims& strides = {}) {
    return create(kStridedLayout, "dnnl_memory_desc_destroy", static_cast<int>(dims.size()),
                  dims.data(), type, strides.empty() ? nullptr : strides.data());
  }
  void* any_layout(const Dims& dims, int type) {
    return create(kTaggedLayout, "dnnl_memory_desc_destroy", static_cast<int>(dims.size()),
                  dims.data(), type, kAnyFormat);
  }
  void* memory(In of_layout, void* address) {
    return create(kCreateMemory, "dnnl_memory_destroy", of_layout, engine_, address);
  }
  // From the same allocator as our kernel's, and so in the same kind of pages.
  void* new_memory(const Setting& setting, In of_layout) {
    Buffer& buffer = buffers_.emplace_back(setting.zeros(kBytesOf(library_, of_layout)));
    return memory(of_layout, buffer.on(setting.stream));
  }

  // PyTorch's [direction][unit][depth], rearranged as the primitive likes it.
  void* arrange(const Setting& setting, const std::vector<float>& weights, const Dims& dims,
                In wanted) {
    const std::int64_t depth = dims[2];
    const std::int64_t matrix = depth * dims[4];
    Buffer given = setting.upload(weights);
    void* from = layout(dims, onednn_type_of(setting.tensors.dtype),
                        {dims[1] * matrix, matrix, 1, matrix, depth});
    void* description = create(kDescribeReorder, "dnnl_primitive_desc_destroy", from, engine_,
                               wanted, engine_, nullptr);
    const std::array arguments{ExecArg{ArgKind::input, memory(from, given.on(setting.stream))},
                               ExecArg{ArgKind::output, new_memory(setting, wanted)}};
    call(kExecute, create(kCreatePrimitive, "dnnl_primitive_destroy", description), stream_, 2,
         arguments.data());
    call(kWait, stream_);
    return arguments[1].memory;
  }

  void add_layer(const Setting& setting, std::int64_t layer) {
    const Problem& problem = setting.problem;
    const Dimensions& size = problem.size;
    const Tensors& tensors = setting.tensors;
    const int type = onednn_type_of(tensors.dtype);
    const auto sequence_layout = [&](std::int64_t width) {
      return layout({size.steps, size.batch, width}, type,
                    {size.row(1, 0) * width, size.row(0, 1) * width, 1});
    };
    void* input = sequence_layout(size.input_width(layer));
    void* output = sequence_layout(size.output_width());
    void* state = layout({1, size.directions, size.batch, size.hidden}, type);
    void* bias = layout({1, size.directions, 1, size.hidden}, kFp32);
    const Dims input_dims{1, size.directions, size.input_width(layer), 1, size.hidden};
    const Dims recurrent_dims{1, size.directions, size.hidden, 1, size.hidden};
    void* description =
        create(kDescribeRnn, "dnnl_primitive_desc_destroy", engine_, kInference, kRelu,
               size.directions == 2 ? kBothConcatenated : kLeftToRight, input, state,
               any_layout(input_dims, type), any_layout(recurrent_dims, type), bias, output, state,
               0U, 0.0F, 0.0F, attributes_);
    const auto wanted = [&](ArgKind kind) {
      return kQueryLayout(library_, description, kArgumentsLayout, static_cast<int>(kind));
    };
    const std::int64_t first_state = layer * size.directions * size.state_size();
    void* biases =
        buffers_
            .emplace_back(setting.device.upload(
                setting.stream, problem.of_each_direction(layer, &CellWeights::summed_bias)))
            .on(setting.stream);
    Layer& added = layers_.emplace_back(
        Layer{.primitive = create(kCreatePrimitive, "dnnl_primitive_destroy", description)});
    added.arguments = {{ArgKind::input, memory(input, tensors.input_of(layer))},
                       {ArgKind::output, memory(output, tensors.layers[layer])},
                       {ArgKind::h0, memory(state, tensors.advance(tensors.h0, first_state))},
                       {ArgKind::h_n, memory(state, tensors.advance(tensors.h_n, first_state))},
                       {ArgKind::bias, memory(bias, biases)},
                       {ArgKind::input_weights,
                        arrange(setting, problem.of_each_direction(layer, &CellWeights::input),
                                input_dims, wanted(ArgKind::input_weights))},
                       {ArgKind::recurrent_weights,
                        arrange(setting, problem.of_each_direction(layer, &CellWeights::recurrent),
                                recurrent_dims, wanted(ArgKind::recurrent_weights))},
                       {ArgKind::scratchpad, new_memory(setting, wanted(ArgKind::scratchpad))}};
  }

  const SharedLibrary& library_;
  Version version_;
  std::vector<Buffer> buffers_;
  std::vector<VendorObject> objects_;  // They own all that the pointers below point to.
  void* engine_ = nullptr;
  void* stream_ = nullptr;
  void* attributes_ = nullptr;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Engine> make_onednn_engine(const Setting& setting) {
  return std::make_unique<OnednnEngine>(setting);
}

}  // namespace gpubench::rnn_relu
