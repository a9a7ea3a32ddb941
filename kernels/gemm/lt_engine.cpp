// cuBLASLt and hipBLASLt.
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "core/element.h"
#include "core/heartbeat.h"
#include "core/text.h"
#include "kernels/common/param_specs.h"
#include "kernels/common/vendor_calls.h"
#include "kernels/gemm/engine.h"
#include "kernels/gemm/lt_abi.h"

namespace gpubench::gemm {
namespace {

class LtEngine final : public Engine {
 public:
  explicit LtEngine(const Setting& setting)
      : is_nvidias_(setting.params.is("impl", "cublaslt")),
        which_(is_nvidias_ ? VendorLibrary::cublaslt : VendorLibrary::hipblaslt),
        dialect_(is_nvidias_ ? kCublasLt : kHipblasLt),
        library_(require_library(which_, setting.device.info())),
        problem_(setting.problem),
        stream_(setting.stream),
        matmul_(find<Matmul>("Matmul")) {
    const LongStep step;  // It loads its kernels.
    stream_.native_handle();
    handle_ = create("");
    describe_product();
    ask_for_algorithms(number_in(setting.params, "algorithm"));
    std::size_t most = 0;
    for (const int index : usable_) most = std::max(most, workspace_of(index));
    workspace_ = setting.device.allocate(Memory::device, most);
    chosen_ = usable_.front();
    store_element(problem_.sum_dtype(), problem_.alpha, alpha_.data());
    store_element(problem_.sum_dtype(), problem_.beta, beta_.data());
  }

  ~LtEngine() override {
    stream_.drain();
    while (!objects_.empty()) objects_.pop_back();
  }

  void multiply(const Operands& at) override {
    const int status = matmul_(handle_, product_, alpha_.data(), at.a, a_, at.b, b_, beta_.data(),
                               at.c, d_, at.d, d_, suggestion(chosen_), workspace_.on(stream_),
                               workspace_.size(), stream_.native_handle());
    if (status != 0) {
      throw CaseFailure(Failure::fault,
                        fmt::format("{}Matmul returned {}", dialect_.prefix, status));
    }
  }

  [[nodiscard]] Leeway leeway() const override {
    const Dtype dtype = problem_.dtype;
    return {.truncates_sums = dtype != Dtype::fp32 && dtype != Dtype::fp64,
            .narrows_sums = is_fp8(dtype),
            .truncates_output = !is_nvidias_};
  }
  // Only NVIDIA promises it.
  [[nodiscard]] bool is_repeatable() const override { return is_nvidias_; }

  [[nodiscard]] std::vector<Params> alternatives() const override {
    std::vector<Params> ways;
    ways.reserve(usable_.size());
    for (const int index : usable_) ways.push_back({{"algorithm", std::int64_t{index + 1}}});
    return ways;
  }
  void choose(const Params& alternative) override {
    chosen_ = static_cast<int>(alternative.integer("algorithm")) - 1;
  }

  [[nodiscard]] Counters counters() const override {
    if (!is_nvidias_) {
      // Its version has 100,000 times the major, and an algorithm starts with its solution's index.
      int version = 0;
      call("GetVersion", handle_, &version);
      return {{"library_version", (version / 100'000 * 10'000) + (version % 100'000)},
              {"algorithm_id", field_of<int>(chosen_, 0)}};
    }
    const auto attribute = [&](int which) {
      int value = 0;
      std::size_t written = 0;
      call("MatmulAlgoConfigGetAttribute", suggestion(chosen_), which, &value, sizeof(value),
           &written);
      return value;
    };
    return {{"library_version", find<std::size_t (*)()>("GetVersion")()},
            {"algorithm_id", attribute(kLtAlgorithmId)},
            {"algorithm_tile", attribute(kLtTileId)}};
  }

 private:
  using In = const void*;
  using Matmul = int (*)(void*, void*, In, In, void*, In, void*, In, In, void*, void*, void*, In,
                         void*, std::size_t, void*);

  [[noreturn]] void decline(const std::string& why) const {
    throw CaseFailure(
        Failure::declined,
        fmt::format("{} {}; 'impl: builtin' runs gpubench's own kernel", name_of(which_), why));
  }

  template <typename Function>
  Function find(const std::string& name) const {
    const auto function = library_.find<Function>((dialect_.prefix + name).c_str());
    if (function == nullptr) decline(fmt::format("has no {}{}", dialect_.prefix, name));
    return function;
  }

  template <typename... Args>
  void call(const std::string& name, Args... args) const {
    const int status = find<int (*)(Args...)>(name)(args...);
    if (status == 0) return;
    const std::string what = fmt::format("{}{} returned {}", dialect_.prefix, name, status);
    if (status == dialect_.out_of_memory) throw CaseFailure(Failure::out_of_memory, what);
    decline((handle_ == nullptr ? "does not start on this GPU: " : "refuses this product: ") +
            what);
  }

  template <typename... Args>
  void* create(const std::string& kind, Args... args) {
    void* object = nullptr;
    call(kind + "Create", &object, args...);
    objects_.push_back(own_object(library_, object, (dialect_.prefix + kind + "Destroy").c_str()));
    return object;
  }

  template <typename T>
  void set(const std::string& kind, void* object, int attribute, T value) const {
    call(kind + "SetAttribute", object, attribute, static_cast<In>(&value), sizeof(value));
  }

  void* describe_matrix(Dtype dtype, std::int64_t rows, std::int64_t columns, std::int64_t leading,
                        std::int64_t batch_step) {
    void* const matrix = create("MatrixLayout", lt_type_of(dtype), rows, columns, leading);
    if (problem_.batch == 1) return matrix;
    set("MatrixLayout", matrix, dialect_.batch_count, static_cast<std::int32_t>(problem_.batch));
    set("MatrixLayout", matrix, dialect_.batch_count + 1, batch_step);
    return matrix;
  }

  [[nodiscard]] int compute_type() const {
    if (problem_.dtype == Dtype::tf32) return dialect_.sum_in_tf32;
    if (problem_.dtype == Dtype::fp64) return dialect_.sum_in_fp64;
    return problem_.dtype == Dtype::int8 ? dialect_.sum_in_int32 : dialect_.sum_in_fp32;
  }

  void describe_product() {
    const auto& [m, n, k, batch, a, b, ldc, alpha, beta, dtype, out_dtype] = problem_;
    product_ = create("MatmulDesc", compute_type(), lt_type_of(problem_.sum_dtype()));
    set("MatmulDesc", product_, dialect_.transpose_a, dialect_.no_transpose + (a.is_along ? 1 : 0));
    set("MatmulDesc", product_, dialect_.transpose_a + 1,
        dialect_.no_transpose + (b.is_along ? 0 : 1));
    a_ = describe_matrix(dtype, a.rows(), a.columns(), a.leading, a.batch_step);
    b_ = describe_matrix(dtype, b.rows(), b.columns(), b.leading, b.batch_step);
    d_ = describe_matrix(out_dtype, m, n, ldc, ldc * n);
  }

  void ask_for_algorithms(std::optional<std::int64_t> wanted) {
    void* const preference = create("MatmulPreference");
    set("MatmulPreference", preference, kLtMostWorkspace, dialect_.most_workspace_bytes);
    // Otherwise it may add the parts of a split depth in the output's 16 bits.
    if (is_nvidias_) set("MatmulPreference", preference, kLtReductionSchemes, kLtReduceInSumType);
    int count = 0;
    call("MatmulAlgoGetHeuristic", handle_, product_, a_, b_, d_, d_, preference, kMostAlgorithms,
         suggestions_.data(), &count);
    for (int index = 0; index < count; ++index) {
      const int status = field_of<int>(index, dialect_.workspace_offset + sizeof(std::size_t));
      if (status == 0 && wanted.value_or(index + 1) == index + 1) usable_.push_back(index);
    }
    if (!usable_.empty()) return;
    decline(count == 0
                ? "has no algorithm for this product"
                : fmt::format("suggests only {} for this product", counted(count, "algorithm")));
  }

  [[nodiscard]] const std::byte* suggestion(int index) const {
    return &suggestions_.at(index * dialect_.suggestion_bytes);
  }
  template <typename T>
  [[nodiscard]] T field_of(int index, std::size_t offset) const {
    T value{};
    std::memcpy(&value, suggestion(index) + offset, sizeof(value));
    return value;
  }
  [[nodiscard]] std::size_t workspace_of(int index) const {
    return field_of<std::size_t>(index, dialect_.workspace_offset);
  }

  bool is_nvidias_;
  VendorLibrary which_;
  const LtDialect& dialect_;
  const SharedLibrary& library_;
  Problem problem_;
  Stream& stream_;
  Matmul matmul_;
  std::vector<VendorObject> objects_;  // They own all that the pointers below point to.
  void* handle_ = nullptr;
  void* product_ = nullptr;
  void* a_ = nullptr;
  void* b_ = nullptr;
  void* d_ = nullptr;
  alignas(8) std::array<std::byte, kMostAlgorithms * kCublasLt.suggestion_bytes> suggestions_{};
  alignas(8) std::array<std::byte, 8> alpha_{};
  alignas(8) std::array<std::byte, 8> beta_{};
  std::vector<int> usable_;
  int chosen_ = 0;
  Buffer workspace_;
};

}  // namespace

std::unique_ptr<Engine> make_lt_engine(const Setting& setting) {
  return std::make_unique<LtEngine>(setting);
}

}  // namespace gpubench::gemm
