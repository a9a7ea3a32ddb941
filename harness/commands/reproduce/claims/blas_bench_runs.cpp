// What a row of hipblaslt-bench or rocblas-bench claims, and how to measure it again.
#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/claims/blas_bench.h"
#include "commands/reproduce/claims/gemm.h"
#include "core/units.h"

namespace gpubench::claims {
namespace {

// Its problems are in a file, so its options say nothing of them.
bool reads_problems(const Command& command) { return !command.value({"--yaml", "--data"}).empty(); }

class BlasClaim {
 public:
  explicit BlasClaim(const BlasRow& row)
      : row_(row), has_options_(row.command.is_known() && !reads_problems(row.command)) {}

  Claim make() && {
    claim_.line = row_.line;
    claim_.device = row_.device;
    claim_.conditions.library =
        joined({row_.is_hipblaslt ? "hipBLASLt" : "rocBLAS", row_.version}, " ");
    for (const char* name : {"lowest-median-freq", "lowest_median_freq"}) {
      if (const auto megahertz = figure_from(row_.at(name)); megahertz && megahertz->value > 0)
        claim_.conditions.clock_hz = megahertz->value * 1e6;
    }
    choose_types();
    choose_shape();
    choose_data();
    choose_timing();
    choose_algorithm();
    rule_out_extras();
    gemm_.describe(claim_);
    return std::move(claim_);
  }

 private:
  // The row knows best, and then the command.
  [[nodiscard]] std::string setting(const char* column, Command::Spellings options) const {
    const std::string printed = row_.at(column);
    return printed.empty() ? row_.command.value(options) : printed;
  }

  void choose_shape() {
    const auto extent = [&](const char* name) {
      return whole_number(row_.at(name), kMostExtent).value_or(0);
    };
    gemm_.m = extent("m");
    gemm_.n = extent("n");
    gemm_.k = extent("k");
    gemm_.batch = std::max<std::int64_t>(extent("batch_count"), 1);
    for (const char* name : {"transa", "transb"}) gemm_.layout += row_.at(name) == "N" ? 'n' : 't';
    for (const char* name : {"alpha", "beta", "lda", "ldb", "ldc", "stride_a", "stride_b"}) {
      const bool matters = gemm_.batch > 1 || !std::string_view(name).starts_with("stride");
      if (matters && !row_.at(name).empty()) gemm_.more[name] = row_.at(name);
    }
    const std::optional<Figure> time = six_digit_figure_from(row_.at("us"));
    if (!time ||
        !Bounds::of(row_.gigaflops, 1e9).times(Bounds::of(*time, 1e-6)).holds(gemm_.flop_count())) {
      rule_out(claim_, "its rate and time do not fit its shape");
    }
  }

  [[nodiscard]] std::string type_name(const std::string& column) const {
    if (std::string printed = row_.at(column); !printed.empty() || !has_options_) return printed;
    // Only rocBLAS's functions that end with _ex look at each matrix's option.
    const bool mixes =
        row_.is_hipblaslt || contains(row_.command.value({"-f", "--function"}), "_ex");
    if (std::string given = row_.command.value({"--" + column}); mixes && !given.empty())
      return given;
    if (row_.is_hipblaslt && column == "compute_type") return "f32_r";
    if (std::string all = row_.command.value({"-r", "--precision"}); !all.empty()) return all;
    return row_.is_hipblaslt ? "f16_r" : "f32_r";
  }

  void choose_types() {
    std::string a = type_name("a_type");
    std::string b = type_name("b_type");
    const std::string d = type_name("d_type");
    if (a.empty() && !d.empty()) {
      a = b = d;
      claim_.assumed.emplace_back("inputs of the output's type, which alone is printed");
    }
    if (a.empty()) {
      rule_out(claim_, "the row does not give its types; paste the command above it");
      return;
    }
    const bool fnuz = row_.architecture.starts_with("gfx94");
    gemm_.input = dtype_from_rocm(a, fnuz);
    gemm_.output = dtype_from_rocm(d, fnuz);
    if (gemm_.input.starts_with("fp8") && !contains(a, "fnuz") && row_.architecture.empty()) {
      claim_.assumed.emplace_back("the OCP form of fp8, as no device is named; gfx942's is fnuz");
    }
    const std::string sums = dtype_from_rocm(type_name("compute_type"), fnuz);
    const bool fast_math = row_.command.value({"--math_mode"}) == "1";
    if (gemm_.input == "fp32" && (sums == "tf32" || fast_math)) gemm_.input = "tf32";
    if (sums == "fp16")
      claim_.differences.emplace_back("the tool summed in fp16, and the rerun sums in fp32");
    if (gemm_.input.empty() || gemm_.output.empty() || sums.empty() ||
        dtype_from_rocm(a, fnuz) != dtype_from_rocm(b, fnuz)) {
      rule_out(claim_, fmt::format("gpubench has no product of {} and {} into {}, summed as {}",
                                   in_quotes(a), in_quotes(b), in_quotes(d),
                                   in_quotes(type_name("compute_type"))));
    }
  }

  void choose_data() {
    const std::string given = row_.command.value({"--initialization", "--init"});
    if (given.empty() || given == "hpl") {
      gemm_.data = kUniformData;
    } else if (given == "rand_int") {
      gemm_.data = rocm_integers(gemm_.input);
    } else if (given == "trig_float") {
      gemm_.data = "trig";
    } else if (given == "zero") {
      gemm_.data = "zeros";
    } else if (given == "norm_dist") {
      gemm_.data = "normal";
    } else {
      rule_out(claim_, "gpubench has no input data like " + in_quotes(given));
    }
    if (has_options_ || !given.empty()) {
      claim_.conditions.input_data = gemm_.data;
    } else {
      claim_.assumed.emplace_back(
          "input data that is uniform from -0.5 to 0.5, the tool's default");
    }
  }

  void choose_timing() {
    const auto timed = whole_number(setting("hot_iters", {"-i", "--iters"}), kMostRepeats);
    const auto cold = whole_number(setting("cold_iters", {"-j", "--cold_iters"}), kMostRepeats);
    const bool by_gpu = row_.at("use_gpu_timer") == "1" || row_.command.has({"--use_gpu_timer"});
    gemm_.timing = {.timer = by_gpu ? "event" : "host",
                    .warmup = cold.value_or(2),
                    .launches_per_sample = std::max<std::int64_t>(timed.value_or(10), 1)};
    if (!has_options_ && !timed)
      claim_.assumed.emplace_back("2 launches to warm up and 10 timed, the tool's defaults");
    const std::int64_t rotated =
        row_.is_hipblaslt
            ? kMebibyte *
                  whole_number(setting("rotating_buffer", {"--rotating"}), kMostRepeats).value_or(0)
            : row_.command.count({"--flush_memory_size"}, kMostBufferBytes).value_or(0);
    if (rotated > 0) gemm_.more["rotate"] = exact_bytes(rotated);
    if (row_.command.count({"--flush_batch_count"}, kMostRepeats) > 1)
      claim_.differences.emplace_back("the tool rotated through buffers, and the rerun does not");
    if (row_.at("flush") == "1" || row_.command.has({"--flush"}))
      claim_.differences.emplace_back("the tool flushed the instruction cache between launches");
    claim_.method = fmt::format("mean of {} launches, by the {}'s clock",
                                gemm_.timing.launches_per_sample, by_gpu ? "GPU" : "host");
  }

  void choose_algorithm() {
    if (!row_.is_hipblaslt) {
      claim_.differences.emplace_back(
          "the tool called rocBLAS, and the rerun calls hipBLASLt or the device's own library");
    }
    const std::string method = row_.command.value({"--algo_method"});
    gemm_.tuned = row_.solutions > 1 || (!method.empty() && method != "heuristic") ||
                  row_.command.count({"--solution_index"}, kMostExtent);
    if (!gemm_.tuned) return;
    claim_.differences.push_back(
        fmt::format("the tool ran {}, and the rerun the fastest of the library's first 8",
                    row_.solutions > 1 ? fmt::format("the fastest of {} algorithms", row_.solutions)
                                       : "an algorithm that was chosen for it"));
  }

  void rule_out_extras() {
    for (const char* name : {"grouped_gemm", "activation_type", "bias_vector", "amaxd", "swizzle_a",
                             "swizzle_b", "scalea", "scaleb"}) {
      const std::string value = row_.at(name);
      // One scale for a whole matrix costs nothing.
      const bool is_free = value == "1" && std::string_view(name).starts_with("scale");
      if (value.empty() || value == "0" || value == "none" || is_free) continue;
      rule_out(claim_, fmt::format("its {} is {}, and gpubench runs only plain products", name,
                                   in_quotes(value)));
    }
  }

  const BlasRow& row_;
  bool has_options_;
  GemmRun gemm_;
  Claim claim_;
};

}  // namespace

bool BlasRow::fits(const Command& candidate) const {
  if (reads_problems(candidate)) return true;
  const auto agrees = [&](const char* column, Command::Spellings options, const char* usual) {
    const std::string given = candidate.value(options);
    return contains(given, "$") || to_lower(given.empty() ? usual : given) == to_lower(at(column));
  };
  const std::string type = candidate.value({"--a_type"});
  const bool same_type = type.empty() || at("a_type").empty() || contains(type, "f8") ||
                         dtype_from_rocm(type, false) == dtype_from_rocm(at("a_type"), false);
  return same_type && agrees("m", {"-m", "--sizem"}, "128") &&
         agrees("n", {"-n", "--sizen"}, "128") && agrees("k", {"-k", "--sizek"}, "128") &&
         agrees("transa", {"--transA", "--transposeA"}, "N") &&
         agrees("transb", {"--transB", "--transposeB"}, "N");
}

Claim claim_of(const BlasRow& row) { return BlasClaim(row).make(); }

}  // namespace gpubench::claims
