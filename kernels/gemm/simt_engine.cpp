#include <algorithm>

#include "core/fp8.h"
#include "kernels/gemm/args.h"
#include "kernels/gemm/engine.h"

namespace gpubench::gemm {
namespace {

Output output_for(Dtype dtype) {
  if (dtype == Dtype::fp16) return Output::fp16;
  return dtype == Dtype::bf16 ? Output::bf16 : Output::as_summed;
}

GemmFactor on_device(const Factor& factor) {
  return {nullptr, factor.lines, factor.line_step(), factor.depth_step()};
}

template <typename Sum>
class SimtEngine final : public Engine {
 public:
  explicit SimtEngine(const Setting& setting)
      : stream_(setting.stream),
        on_matrix_units_(has_matrix_kernel(setting.device.info(), setting.problem.dtype)) {
    const Problem& problem = setting.problem;
    const Dtype dtype = problem.dtype;
    const std::string type(is_fp8(dtype) ? "fp8" : name_of(dtype));
    const bool is_nvidias_only = dtype == Dtype::tf32 || dtype == Dtype::int8;
    const KernelImage& matrix = is_nvidias_only ? gemm_tensor_image() : gemm_matrix_image();
    kernel_ = on_matrix_units_ ? setting.device.load<Args>(matrix, "gemm_matrix_" + type)
                               : setting.device.load<Args>(gemm_image(), "gemm_" + type);
    const int side =
        on_matrix_units_ || std::is_same_v<Sum, float> ? kLargeGemmTile : kSmallGemmTile;
    const std::int64_t tiles = gemm_tiles(problem.m, side) * gemm_tiles(problem.n, side);
    shape_ = {.blocks = static_cast<std::uint32_t>(tiles * problem.batch),
              .threads = static_cast<std::uint32_t>(
                  on_matrix_units_ ? kMatrixGemmWarps * setting.device.info().warp_size
                                   : kFmaGemmThreads)};
    const auto width = static_cast<std::int64_t>(size_of(dtype));
    args_ = {.a = on_device(problem.a),
             .b = on_device(problem.b),
             .a_batch_bytes = problem.a.batch_step * width,
             .b_batch_bytes = problem.b.batch_step * width,
             .ldc = problem.ldc,
             .alpha = static_cast<Sum>(problem.alpha),
             .beta = static_cast<Sum>(problem.beta),
             .depth = static_cast<int>(problem.k),
             .tiles = static_cast<unsigned>(tiles),
             .output = output_for(problem.out_dtype)};
    if (!is_fp8(dtype)) return;
    args_.fp8_shift = dtype == Dtype::fp8_e4m3 || dtype == Dtype::fp8_e4m3fnuz ? 7 : 8;
    const double one = from_fp16(static_cast<std::uint16_t>(to_fp8(dtype, 1) << args_.fp8_shift));
    args_.alpha = static_cast<Sum>(problem.alpha / one / one);
  }

  void multiply(const Operands& operands) override {
    args_.a.data = operands.a;
    args_.b.data = operands.b;
    args_.c = operands.c;
    args_.d = operands.d;
    stream_.launch(kernel_, shape_, args_);
  }

  [[nodiscard]] Leeway leeway() const override { return {.truncates_sums = on_matrix_units_}; }
  [[nodiscard]] Counters counters() const override {
    return {{"matrix_instructions", on_matrix_units_ ? 1 : 0}};
  }

 private:
  using Args = GemmArgs<Sum>;

  Stream& stream_;
  bool on_matrix_units_;
  Kernel<Args> kernel_;
  LaunchShape shape_;
  Args args_{};
};

}  // namespace

bool has_matrix_kernel(const DeviceInfo& device, Dtype dtype) {
  if (is_fp8(dtype)) dtype = Dtype::fp16;
  // Our instruction for int8 is NVIDIA's, and came with that for tf32.
  return std::ranges::count(device.tensor_core_dtypes,
                            dtype == Dtype::int8 ? Dtype::tf32 : dtype) != 0;
}

std::unique_ptr<Engine> make_simt_engine(const Setting& setting) {
  const Dtype sum = setting.problem.sum_dtype();
  if (sum == Dtype::fp64) return std::make_unique<SimtEngine<double>>(setting);
  if (sum == Dtype::int32) return std::make_unique<SimtEngine<int>>(setting);
  return std::make_unique<SimtEngine<float>>(setting);
}

}  // namespace gpubench::gemm
