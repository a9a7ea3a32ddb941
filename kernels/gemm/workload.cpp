// The product of two matrices. This file has its parameters and counts its work.
//
//   problem, inputs   The shapes, and the patterns of their values
//   reference         The check of every element
//   trial             Rotates through copies of the matrices, and launches an Engine (engine.h)
//
// The engines, by `impl`:
//   builtin, CPU          cpu_engine, over cpu_kernel
//   builtin, GPU          simt_engine, over *_kernels.cu and common/tiled_gemm.h
//   cublaslt, hipblaslt   lt_engine
//   onednn                onednn_engine
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/element.h"
#include "core/environment.h"
#include "device/arithmetic_units.h"
#include "kernels/builtin.h"
#include "kernels/common/cpu_arithmetic.h"
#include "kernels/common/param_specs.h"
#include "kernels/common/vendor_calls.h"
#include "kernels/gemm/args.h"
#include "kernels/gemm/engine.h"
#include "kernels/gemm/trial.h"

namespace gpubench::gemm {
namespace {

constexpr double kLongestSide = 1 << 24;
constexpr double kLargestScale = 1024;

std::vector<ParamSpec> own_params() {
  const auto size = [](std::string_view name, std::string_view help) {
    return ParamSpec{.name = name, .fallback = kAuto, .help = help, .most = kLongestSide};
  };
  const auto stride = [](std::string_view name, std::string_view help) {
    return ParamSpec{.name = name, .fallback = kAuto, .help = help, .least = 0, .most = 0x1p48};
  };
  const auto scale = [](std::string_view name, double fallback, std::string_view help) {
    return ParamSpec{.name = name,
                     .type = ParamType::real,
                     .fallback = fallback,
                     .help = help,
                     .least = -kLargestScale,
                     .most = kLargestScale};
  };
  ParamSpec impl = choice_param("impl", {kAuto, "library"},
                                "auto is the device's library if that is found, and else builtin");
  impl.choices.insert(impl.choices.end(), kEnumNames<Impl>.begin(), kEnumNames<Impl>.end());
  impl.role = ParamRole::implementation;
  std::vector<ParamSpec> all{
      size("m", "Rows of D; auto is 8192 on a GPU, and 1024 on a CPU"),
      size("n", "Columns of D; auto is m"),
      size("k", "Terms in each sum; auto is m"),
      {.name = "batch", .fallback = 1, .help = "Products in one launch", .most = kLongestSide},
      choice_param("layout", {"tn", "nn", "nt", "tt"},
                   "Whether A and B are transposed, as in column-major BLAS"),
      size("lda", "Elements from one column of A to the next; auto leaves no gap"),
      size("ldb", "The same for B"),
      size("ldc", "The same for C and D"),
      stride("stride_a", "Elements from one product's A to the next's; auto leaves no gap"),
      stride("stride_b", "The same for B"),
      scale("alpha", 1, "The factor of the product"),
      scale("beta", 0, "The factor of C, which is added"),
      dtype_param({"fp32", "fp64", "tf32", "fp16", "bf16", "fp8_e4m3", "fp8_e5m2", "fp8_e4m3fnuz",
                   "fp8_e5m2fnuz", "int8"},
                  "Of A and B; sums are in fp32, fp64 or int32"),
      choice_param("out_dtype", {kAuto, "fp32", "fp16", "bf16", "fp64", "int32"},
                   "Of C and D; auto is dtype, but bf16 for fp8 and int32 for int8"),
      enum_param("pattern", Pattern::normal, "The inputs' values, which change a GPU's clock"),
      {.name = "rotate",
       .type = ParamType::bytes,
       .fallback = std::int64_t{0},
       .help = "Launches take turns at copies of the matrices, of this size in all",
       .least = 0,
       .most = 0x1p60},
      {.name = "heat_seconds",
       .type = ParamType::real,
       .fallback = 0.0,
       .help = "Unless 0, each round warms up for this long",
       .least = 0,
       .most = 3600,
       .role = ParamRole::heating},
      impl,
      {.name = "algorithm",
       .fallback = kAuto,
       .help = "Which of a GPU library's suggestions; auto is the fastest",
       .most = kMostAlgorithms,
       .is_method = true,
       .role = ParamRole::algorithm},
      threads_param(),
  };
  for (ParamSpec& spec : all) {
    spec.is_always_shown =
        std::ranges::count(names("m", "n", "k", "dtype", "pattern", "impl"), spec.name) != 0;
  }
  return all;
}

std::vector<Metric> own_metrics() {
  using Figure = std::optional<double>;
  return {
      {.key = "clock_hz",
       .heading = "clock",
       .unit = MetricUnit::hertz,
       .formula = [](const MetricInputs& in) { return in.clock_hz; }},
      {.key = "share_at_clock",
       .heading = "of peak at that clock",
       .unit = MetricUnit::share,
       .formula = [](const MetricInputs& in) -> Figure {
         const Figure per_cycle = in.counter("peak_flop_per_cycle");
         if (!per_cycle || !in.clock_hz) return std::nullopt;
         return in.work.flop_count / in.seconds / (*per_cycle * *in.clock_hz);
       }},
      {.key = "joules",
       .heading = "energy",
       .unit = MetricUnit::joules,
       .formula = [](const MetricInputs& in) { return in.joules; }},
      {.key = "flop_per_joule",
       .heading = "efficiency",
       .unit = MetricUnit::flop_per_joule,
       .formula = [](const MetricInputs& in) -> Figure {
         return in.joules ? Figure(in.work.flop_count / *in.joules) : std::nullopt;
       }},
      metrics::kSpeedup,
  };
}

Dtype usual_output_of(Dtype dtype) {
  if (dtype == Dtype::int8) return Dtype::int32;
  if (dtype == Dtype::tf32) return Dtype::fp32;
  return is_fp8(dtype) ? Dtype::bf16 : dtype;
}

void check_scales(const Params& params) {
  for (const char* name : {"alpha", "beta"}) {
    const double scale = params.real(name);
    // A library skips the product if alpha is zero.
    if (std::abs(scale) < 1 / kLargestScale && (scale != 0 || name == std::string_view("alpha")))
      throw ParamError(name, fmt::format("{} must be at least 1/{} in size", name, kLargestScale));
    if (params.is("dtype", "int8") && scale != std::trunc(scale))
      throw ParamError(name, fmt::format("{} must be a whole number for int8", name));
  }
}

void check_output(const Params& params) {
  if (params.is("out_dtype", kAuto)) return;
  const auto dtype = params.choice<Dtype>("dtype");
  const auto output = params.choice<Dtype>("out_dtype");
  const bool is_narrow = is_floating(dtype) && size_of(dtype) <= 2;
  if (output == usual_output_of(dtype) || (is_narrow && output == Dtype::fp32) ||
      (is_fp8(dtype) && output == Dtype::fp16)) {
    return;
  }
  throw ParamError("out_dtype",
                   fmt::format("a product of {} cannot give {}", name_of(dtype), name_of(output)));
}

void check_leading_dimensions(const Params& params) {
  const std::string& layout = params.text("layout");
  for (const auto& [leading, side] :
       {std::pair("lda", layout[0] == 't' ? "k" : "m"),
        std::pair("ldb", layout[1] == 't' ? "n" : "k"), std::pair("ldc", "m")}) {
    const std::optional<std::int64_t> given = number_in(params, leading);
    const std::optional<std::int64_t> rows = number_in(params, side);
    if (given && !rows)
      throw ParamError(leading, fmt::format("{} needs a number for {}", leading, side));
    if (given && given < rows) {
      throw ParamError(
          leading, fmt::format("{} is {}, but with layout {} it must be at least {}, which is {}",
                               leading, *given, layout, side, *rows));
    }
  }
}

struct LibraryChoice {
  Impl impl;
  VendorLibrary library;
};

std::optional<LibraryChoice> library_of(const DeviceInfo& device) {
  if (device.backend == "cuda") return {{Impl::cublaslt, VendorLibrary::cublaslt}};
  if (device.backend == "hip") return {{Impl::hipblaslt, VendorLibrary::hipblaslt}};
  if (device.backend == "cpu") return {{Impl::onednn, VendorLibrary::onednn}};
  return std::nullopt;
}

std::optional<Note> obstacle_to_library(const Params& params, const Problem& problem,
                                        const DeviceInfo& device) {
  const std::optional<LibraryChoice> own = library_of(device);
  if (!own || !(params.is("impl", kAuto) || params.has("in_place_of") ||
                params.is("impl", name_of(own->impl)))) {
    return Note{"unsupported",
                own ? fmt::format("the library for {} is {}", device.id, name_of(own->impl))
                    : "gpubench loads no GEMM library for " + device.id};
  }
  if (problem.dtype == Dtype::tf32 && environment("NVIDIA_TF32_OVERRIDE") == "0")
    return Note{"unsupported", "NVIDIA_TF32_OVERRIDE=0 keeps cuBLASLt from using tf32"};
  const auto overlaps = [&](const Factor& factor) {
    return factor.batch_step < factor.leading * factor.columns();
  };
  if (own->impl == Impl::onednn && (overlaps(problem.a) || overlaps(problem.b)))
    return Note{"unsupported", "oneDNN takes no strides that make products overlap"};
  return device.assumed ? std::nullopt : absence_of(own->library, "no_library", device);
}

// For other dtypes, oneDNN may have only a plain loop.
bool suits_library(Dtype dtype, const DeviceInfo& device) {
  return device.backend != "cpu" || dtype == Dtype::fp32 || dtype == Dtype::int8 ||
         (dtype == Dtype::bf16 && has_bf16_dot());
}

void resolve_impl(Params& params, const DeviceInfo& device) {
  const std::optional<LibraryChoice> own = library_of(device);
  if (params.is("impl", kAuto)) {
    const Problem problem = Problem::from(params);
    const bool has_library =
        suits_library(problem.dtype, device) && !obstacle_to_library(params, problem, device);
    params.set("impl", has_library ? "library" : "builtin");
    if (!has_library && own && suits_library(problem.dtype, device))
      params.set("in_place_of", std::string(name_of(own->impl)));
  }
  if (own && params.is("impl", "library")) params.set("impl", std::string(name_of(own->impl)));
  if (params.is("impl", "builtin")) params.erase("algorithm");
  if (params.is("impl", "onednn")) params.set("algorithm", kAuto);
}

std::optional<Note> find_obstacle(const Params& params, const Problem& problem,
                                  const DeviceInfo& device) {
  if (!can_hold(problem.out_dtype,
                std::ceil(largest_output(problem, params.choice<Pattern>("pattern"))))) {
    return Note{"unsupported", fmt::format("with this k, alpha and pattern, D could overflow {}",
                                           name_of(problem.out_dtype))};
  }
  if (!params.is("impl", "builtin")) return obstacle_to_library(params, problem, device);
  if (problem.dtype == Dtype::tf32 && !has_matrix_kernel(device, problem.dtype))
    return Note{"unsupported", "this build has no tf32 kernel for " + device.name};
  return std::nullopt;
}

std::vector<Note> explain_fallback(const Params& params, const Problem& problem,
                                   const DeviceInfo& device) {
  const std::optional<Note> cause =
      params.has("in_place_of") ? obstacle_to_library(params, problem, device) : std::nullopt;
  if (!cause) return {};
  return {{"builtin_instead",
           "this is gpubench's own kernel, and not the vendor's figure: " + cause->message}};
}

class Gemm final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "gemm",
        .summary = "A product of matrices, by the vendor's library or by our own kernel",
        .cache = CacheState::warm,
        .image = &gemm_image(),
        .awkward_cases = R"([
            {m: 1, n: 1, k: 1, impl: builtin},
            {m: 37, n: 35, k: 19, layout: nt, dtype: [fp32, fp16], beta: 0.5, ldc: 39,
             impl: builtin, threads: all},
            {m: 48, n: 16, k: 80, dtype: [fp64, tf32, bf16, fp8_e4m3, fp8_e4m3fnuz, int8],
             impl: builtin},
            {m: 48, n: 16, k: 80, dtype: [fp32, bf16], batch: 2, impl: library}])",
        .params = own_params(),
        .metrics = own_metrics(),
        .bound_by_arithmetic = true};
    return kSchema;
  }

  void complete(Params& params) const override {
    Workload::complete(params);
    for (const char* side : {"n", "k"}) {
      if (params.is(side, kAuto)) params.set(side, *params.find("m"));
    }
    check_scales(params);
    check_output(params);
    check_leading_dimensions(params);
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    constexpr double kFlopPerThread = 4 << 20;  // About 40 us, against 2 us to fork and join.
    for (const char* side : {"m", "n", "k"}) {
      if (params.is(side, kAuto)) params.set(side, std::int64_t{device.is_gpu ? 8192 : 1024});
    }
    for (const std::string_view gap : {"lda", "ldb", "ldc", "stride_a", "stride_b"}) {
      if (params.is(gap, kAuto) || (gap.starts_with("stride") && params.integer("batch") == 1))
        params.erase(gap);
    }
    // Another dtype may have been put in place of the one that the suite wrote.
    const auto dtype = params.choice<Dtype>("dtype");
    if (params.is("out_dtype", kAuto) || (!params.is("out_dtype", "fp32") && !is_fp8(dtype)))
      params.set("out_dtype", std::string(name_of(usual_output_of(dtype))));
    resolve_threads(params, device,
                    2 * Problem::from(params).outputs() * params.real("k") / kFlopPerThread);
    resolve_impl(params, device);
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const Problem problem = Problem::from(params);
    const bool is_ours = params.is("impl", "builtin");
    const double copies = problem.copies_for(params.real("rotate"));
    const double lines = params.real("batch") * (params.real("m") + params.real("n"));
    const double output = problem.outputs() * static_cast<double>(size_of(problem.out_dtype));
    const double factors = lines * params.real("k") * static_cast<double>(size_of(problem.dtype));
    // The CPU's kernels pack the factors, and widen them.
    const double scratch = device.runs_simt ? 0 : 4 * factors / params.real("batch");
    return {.device_bytes = (copies * (problem.bytes() + 1024)) + scratch,
            .host_bytes = 2 * problem.bytes(),
            .obstacle = find_obstacle(params, problem, device),
            .warnings = explain_fallback(params, problem, device),
            .work = {.read_bytes = std::min(factors, problem.bytes_of(problem.a) +
                                                         problem.bytes_of(problem.b)) +
                                   (problem.beta == 0 ? 0 : output),
                     .written_bytes = output,
                     .flop_count = 2 * problem.outputs() * params.real("k"),
                     .peak_flop_per_s = peak_flop_per_s(device, problem.dtype),
                     .by_vendor_library = !is_ours},
            .traits = {.capturable = copies == 1,
                       .operations = is_ours ? 1 : 3,
                       .power_bound = true,
                       .on_matrix_units = !is_ours || has_matrix_kernel(device, problem.dtype)}};
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    return make_trial(params, device, stream);
  }

  [[nodiscard]] std::vector<Params> soak_loads(const DeviceInfo& device, int step) const override {
    constexpr std::int64_t kLargest = 8192;
    const std::int64_t side = std::int64_t{64} << step;
    // Four matrices of fp32 in a quarter of the memory.
    if (side > kLargest ||
        (step > 0 && device.memory_bytes > 0 && 64 * side * side > device.memory_bytes))
      return {};
    Params load{{"m", side}, {"dtype", "fp32"}, {"threads", kAllThreads}};
    for (const Dtype dtype : {Dtype::fp16, Dtype::bf16}) {
      if (has_matrix_kernel(device, dtype)) load.set("dtype", std::string(name_of(dtype)));
    }
    Params by_library = load;
    by_library.set("impl", "library");
    // hipBLASLt may add in any order, which changes no sum of these.
    if (device.backend == "hip") by_library.set("pattern", "integers");
    load.set("impl", "builtin");
    return {by_library, load};
  }
};

}  // namespace

const Workload& workload() {
  static const Gemm kWorkload;
  return kWorkload;
}

}  // namespace gpubench::gemm
