// oneDNN is row-major, so it computes D's transpose from B's and A's. Neither is packed beforehand.
#include "kernels/common/onednn.h"
#include "kernels/common/param_specs.h"
#include "kernels/gemm/engine.h"

namespace gpubench::gemm {
namespace {

class MatmulEngine final : public Engine {
 public:
  explicit MatmulEngine(const Setting& setting)
      : onednn_(setting.device.info(), threads_of(setting.params), "matmul") {
    const auto& [m, n, k, batch, a, b, ldc, alpha, beta, dtype, out_dtype] = setting.problem;
    void* const left =
        onednn_.layout({batch, n, k}, dtype, {b.batch_step, b.line_step(), b.depth_step()});
    void* const right =
        onednn_.layout({batch, k, m}, dtype, {a.batch_step, a.depth_step(), a.line_step()});
    void* const output = onednn_.layout({batch, n, m}, out_dtype, {n * ldc, ldc, 1});
    add_scaling(alpha, beta, output);
    void* const description =
        onednn_.create(kDescribe, "dnnl_primitive_desc_destroy", onednn_.engine(), left, right,
                       nullptr, output, onednn_.attributes());
    constexpr int kImplementationName = 8;
    const char* name = "";
    onednn_.call(kQuery, description, kImplementationName, 0, static_cast<void*>(&name));
    algorithm_ = name;
    primitive_ = onednn_.primitive(description);
    const In scratch = onednn_.wanted_layout(description, Arg::scratchpad);
    scratch_ = setting.device.allocate(Memory::device, onednn_.bytes_of(scratch));
    arguments_ = {{Arg::weights, onednn_.memory(right, nullptr)},
                  {Arg::input, onednn_.memory(left, nullptr)},
                  {Arg::second_post_ops_operand, onednn_.memory(output, nullptr)},
                  {Arg::output, onednn_.memory(output, nullptr)},
                  {Arg::scratchpad, onednn_.memory(scratch, scratch_.on(setting.stream))}};
  }

  void multiply(const Operands& at) override {
    if (std::exchange(latest_, at) != at) {
      for (std::size_t i = 0; std::byte * address : {at.a, at.b, at.c, at.d})
        onednn_.call(kSetAddress, arguments_[i++].memory, address);
    }
    onednn_.execute(primitive_, arguments_);
    onednn_.wait();
  }

  [[nodiscard]] std::vector<Params> alternatives() const override {
    return {{{"algorithm", algorithm_}}};
  }
  [[nodiscard]] Counters counters() const override { return onednn_.counters(); }

 private:
  using Arg = Onednn::Arg;
  using In = Onednn::In;

  static inline const VendorFunction<int(void**, void*, In, In, In, In, In)> kDescribe{
      "dnnl_matmul_primitive_desc_create"};
  static inline const VendorFunction<int(In, int, int, void*)> kQuery{"dnnl_primitive_desc_query"};
  static inline const VendorFunction<int(void*, void*)> kSetAddress{"dnnl_memory_set_data_handle"};
  static inline const VendorFunction<int(void**)> kCreateSteps{"dnnl_post_ops_create"};
  static inline const VendorFunction<int(void*, int, float, float)> kAppendUnary{
      "dnnl_post_ops_append_eltwise"};
  static inline const VendorFunction<int(void*, int, In)> kAppendBinary{
      "dnnl_post_ops_append_binary"};
  static inline const VendorFunction<int(void*, In)> kSetSteps{"dnnl_primitive_attr_set_post_ops"};

  // Its own beta works in place, so that launches would add up. This is (alpha / beta AB + C) beta.
  void add_scaling(double alpha, double beta, In output) {
    constexpr int kLinear = 38;
    constexpr int kAdd = 131056;
    if (alpha == 1 && beta == 0) return;
    void* const steps = onednn_.create(kCreateSteps, "dnnl_post_ops_destroy");
    onednn_.call(kAppendUnary, steps, kLinear, static_cast<float>(beta == 0 ? alpha : alpha / beta),
                 0.0F);
    if (beta != 0) {
      onednn_.call(kAppendBinary, steps, kAdd, output);
      onednn_.call(kAppendUnary, steps, kLinear, static_cast<float>(beta), 0.0F);
    }
    onednn_.call(kSetSteps, onednn_.attributes(), steps);
  }

  Buffer scratch_;
  Onednn onednn_;
  std::string algorithm_;
  void* primitive_ = nullptr;
  std::vector<Onednn::Argument> arguments_;  // Those of Operands come first, in its order.
  Operands latest_{};
};

}  // namespace

std::unique_ptr<Engine> make_onednn_engine(const Setting& setting) {
  return std::make_unique<MatmulEngine>(setting);
}

}  // namespace gpubench::gemm
