// cuDNN's forward pass for inference, with all the layers in one call.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "core/heartbeat.h"
#include "kernels/rnn_relu/baselines/cudnn_abi.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn_relu {
namespace {

using namespace cudnn;

class CallFailed : public CaseFailure {
 public:
  CallFailed(const SharedLibrary& library, const char* name, int status)
      : CaseFailure(kind_of(status),
                    fmt::format("{} returned {}", name, kGetErrorString(library, status))),
        status_(status) {}

  // The persistent algorithms refuse a shape as a bad parameter, or as not supported.
  [[nodiscard]] bool may_be_for_the_shape() const {
    return status_ >= kBadParam && status_ < kInternalError && status_ != kPrerequisiteMissing &&
           status_ != kSublibraryUnavailable;
  }

 private:
  // Below kBadParam, the library does not start on this machine.
  static Failure kind_of(int status) {
    if (status == kHostAllocationFailed || status == kDeviceAllocationFailed)
      return Failure::out_of_memory;
    return status < kBadParam || (status >= kNotSupported && status < kInternalError)
               ? Failure::declined
               : Failure::fault;
  }

  int status_;
};

int type_of(Dtype dtype) {
  if (dtype == Dtype::fp16) return kHalf;
  return dtype == Dtype::bf16 ? kBfloat16 : kFloat;
}

int math_of(Dtype dtype) {
  if (dtype == Dtype::fp32) return kFmaMath;
  return dtype == Dtype::tf32 ? kDefaultMath : kTensorOpMath;
}

// One algorithm, with the weights where it wants them.
struct Network {
  VendorObject description;
  Buffer weights;
  Buffer workspace;
};

class CudnnEngine final : public Engine {
 public:
  explicit CudnnEngine(const Setting& setting)
      : library_(require_library(VendorLibrary::cudnn, setting.device.info())),
        size_(setting.problem.size),
        tensors_(setting.tensors),
        stream_(setting.stream),
        handle_(open(stream_)) {
    describe_tensors(setting);
    std::vector<std::string> refusals;
    for (const std::string_view name : kEnumNames<CudnnAlgo>) {
      const auto algorithm = parse_enum<CudnnAlgo>(name, "cudnn_algo");
      if (setting.method.cudnn_algo.value_or(algorithm) != algorithm) continue;
      try {
        if (is_replaced(algorithm)) {
          refusals.push_back(fmt::format("for {}, it would run its standard algorithm", name));
        } else {
          add_network(setting, algorithm);
        }
      } catch (const CallFailed& failure) {
        stream_.synchronize();  // A fault that spoilt the device shows again here.
        const bool is_standard = algorithm == CudnnAlgo::standard;
        const bool refused = !is_standard && failure.may_be_for_the_shape();
        if (!refused && failure.kind() != Failure::declined &&
            (is_standard || setting.method.cudnn_algo))
          throw;
        refusals.push_back(fmt::format("for {}, {}", name, failure.what()));
        if (!refused) {
          warnings_.push_back(
              {"algorithm_left_out", "this may not be cuDNN's best, since " + refusals.back()});
        }
      }
      heartbeat();
    }
    if (networks_.empty()) {
      throw CaseFailure(Failure::declined, fmt::format("cuDNN does not take this case: {}",
                                                       fmt::join(refusals, "; ")));
    }
    chosen_ = &networks_.begin()->second;
    is_open_ = !setting.method.cudnn_algo;
  }

  ~CudnnEngine() override { stream_.drain(); }

  void forward() override { run(*chosen_); }

  [[nodiscard]] std::vector<Params> alternatives() const override {
    std::vector<Params> ways;
    for (const auto& [algorithm, network] : networks_) {
      if (is_open_) ways.push_back({{"cudnn_algo", std::string(name_of(algorithm))}});
    }
    return ways;
  }
  void choose(const Params& way) override {
    chosen_ = &networks_.at(way.choice<CudnnAlgo>("cudnn_algo"));
  }

  [[nodiscard]] std::vector<Note> warnings() const override { return warnings_; }
  [[nodiscard]] Counters counters() const override {
    return {{"library_version", static_cast<double>(kGetVersion(library_))}};
  }

 private:
  template <typename Signature, typename... Args>
  void call(const VendorFunction<Signature>& function, Args... args) const {
    if (const int status = function(library_, args...); status != 0)
      throw CallFailed(library_, function.name, status);
  }

  [[nodiscard]] VendorObject create(const VendorFunction<int(void**)>& function,
                                    const char* destroy) const {
    void* object = nullptr;
    call(function, &object);
    return own_object(library_, object, destroy);
  }

  [[nodiscard]] VendorObject create_tensor() const {
    return create(kCreateTensor, "cudnnDestroyTensorDescriptor");
  }

  VendorObject open(Stream& stream) const {
    void* const native = stream.native_handle();  // The handle is for the current device.
    VendorObject handle = create(kCreate, "cudnnDestroy");
    call(kSetStream, handle.get(), native);
    return handle;
  }

  void describe_tensors(const Setting& setting) {
    const int type = type_of(tensors_.dtype);
    const auto steps = static_cast<int>(size_.steps);
    const auto batch = static_cast<int>(size_.batch);
    const auto hidden = static_cast<int>(size_.hidden);
    if (size_.cells() * size_.state_size() > INT32_MAX) {
      throw CaseFailure(Failure::declined, "cuDNN's tensors have at most 2^31 elements");
    }
    const std::vector<int> lengths(batch, steps);
    lengths_ = setting.device.upload(stream_, lengths);
    // Sequences of one length are packed as they lie, and the persistent algorithms need that.
    const int layout = size_.batch_first ? kBatchMajorUnpacked : kStepMajorPacked;
    call(kSetData, input_.get(), type, layout, steps, batch, static_cast<int>(size_.inputs),
         lengths.data(), nullptr);
    call(kSetData, output_.get(), type, layout, steps, batch,
         static_cast<int>(size_.output_width()), lengths.data(), nullptr);
    const std::array dims{static_cast<int>(size_.cells()), batch, hidden};
    const std::array strides{batch * hidden, hidden, 1};
    call(kSetTensor, state_.get(), type, 3, dims.data(), strides.data());
    call(kSetDropout, dropout_.get(), handle_.get(), 0.0F, nullptr, std::size_t{0}, 0ULL);
  }

  [[nodiscard]] VendorObject describe(CudnnAlgo algorithm, int biases, int direction) const {
    VendorObject description = create(kCreateRnn, "cudnnDestroyRNNDescriptor");
    const auto hidden = static_cast<int>(size_.hidden);
    call(kSetRnn, description.get(), static_cast<int>(algorithm), kRelu, biases, direction,
         size_.skip_input ? kSkipInput : kLinearInput, type_of(tensors_.dtype), kFloat,
         math_of(tensors_.dtype), static_cast<int>(size_.inputs), hidden, hidden,
         static_cast<int>(size_.layers), dropout_.get(), size_.batch_first ? kPaddedIo : 0U);
    return description;
  }

  [[nodiscard]] std::size_t workspace_bytes(const VendorObject& description) const {
    std::size_t bytes = 0;
    std::size_t reserve = 0;
    call(kGetTempSpaceSizes, handle_.get(), description.get(), kInference, input_.get(), &bytes,
         &reserve);
    return bytes;
  }

  // Where cuDNN lacks a persistent kernel, as in bf16, it runs the standard algorithm and no call
  // says so. But it then asks for just that one's workspace. The question is put for one direction:
  // for two, 9.29's persist_static_small_h needs the same workspace although it does run.
  [[nodiscard]] bool is_replaced(CudnnAlgo algorithm) const {
    const auto bytes = [&](CudnnAlgo each) {
      return workspace_bytes(describe(each, kDoubleBias, kUnidirectional));
    };
    return algorithm != CudnnAlgo::standard && bytes(algorithm) == bytes(CudnnAlgo::standard);
  }

  void add_network(const Setting& setting, CudnnAlgo algorithm) {
    // The persistent algorithms insist on both biases, which are then left at zero.
    const bool has_biases = size_.bias || algorithm != CudnnAlgo::standard;
    Network network{.description =
                        describe(algorithm, has_biases ? kDoubleBias : kNoBias,
                                 size_.directions == 2 ? kBidirectional : kUnidirectional)};
    void* const description = network.description.get();
    if (algorithm == CudnnAlgo::persist_dynamic) {
      call(kBuildDynamic, handle_.get(), description, static_cast<int>(size_.batch));
    }
    std::size_t bytes = 0;
    call(kGetWeightSpaceSize, handle_.get(), description, &bytes);
    network.weights = setting.zeros(bytes);
    network.workspace =
        setting.device.allocate(Memory::device, workspace_bytes(network.description));
    for (int cell = 0; cell < size_.cells(); ++cell) {
      const CellWeights& weights = setting.problem.cells[cell];
      place(network, cell, 0, weights.input, weights.input_bias);
      place(network, cell, 1, weights.recurrent, weights.recurrent_bias);
    }
    // Only running it tells whether an algorithm takes the shape.
    run(network);
    stream_.synchronize();
    networks_.emplace(algorithm, std::move(network));
  }

  // Part 0 of a cell is for the input, and 1 for the state. Matrices are laid out as PyTorch's.
  void place(Network& network, int cell, int part, const std::vector<float>& matrix,
             const std::vector<float>& bias) {
    std::byte* const space = network.weights.on(stream_);
    void* matrix_at = nullptr;
    void* bias_at = nullptr;
    call(kGetWeightParams, handle_.get(), network.description.get(), cell, network.weights.size(),
         space, part, create_tensor().get(), &matrix_at, create_tensor().get(), &bias_at);
    for (const auto& [values, address] :
         {std::pair(&matrix, matrix_at), std::pair(&bias, bias_at)}) {
      if (values->empty()) continue;
      if (address == nullptr)
        throw CaseFailure(Failure::declined, "cuDNN has no place for some weights");
      const auto offset = static_cast<std::size_t>(static_cast<std::byte*>(address) - space);
      stream_.write({network.weights, offset}, encode(*values, tensors_.dtype));
    }
  }

  void run(Network& network) {
    stream_.native_handle();  // Another device may have been made current.
    call(kForward, handle_.get(), network.description.get(), kInference, lengths_.on<int>(stream_),
         input_.get(), tensors_.input, output_.get(), tensors_.layers.back(), state_.get(),
         tensors_.h0, tensors_.h_n, state_.get(), nullptr, nullptr, network.weights.size(),
         network.weights.on(stream_), network.workspace.size(), network.workspace.on(stream_),
         std::size_t{0}, nullptr);
  }

  const SharedLibrary& library_;
  Dimensions size_;
  Tensors tensors_;
  Stream& stream_;
  VendorObject handle_;
  VendorObject dropout_ = create(kCreateDropout, "cudnnDestroyDropoutDescriptor");
  VendorObject input_ = create(kCreateData, "cudnnDestroyRNNDataDescriptor");
  VendorObject output_ = create(kCreateData, "cudnnDestroyRNNDataDescriptor");
  VendorObject state_ = create_tensor();
  Buffer lengths_;
  std::map<CudnnAlgo, Network> networks_;
  Network* chosen_ = nullptr;
  bool is_open_ = false;
  std::vector<Note> warnings_;
};

}  // namespace

std::unique_ptr<Engine> make_cudnn_engine(const Setting& setting) {
  return std::make_unique<CudnnEngine>(setting);
}

}  // namespace gpubench::rnn_relu
