#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "commands/reproduce/claims/gemm.h"
#include "commands/reproduce/claims/rvs.h"
#include "commands/reproduce/claims/scan.h"
#include "core/units.h"

namespace gpubench::claims {
namespace {

// Those of the MI300X's gst_single.conf, which AMD's acceptance guide runs. A name only hints at
// its shape, and other files' hints stand for other shapes. Empty for any other name.
RvsAction shipped_action(const std::string& name) {
  constexpr auto kNames = names("gst-1215Tflops-4K4K8K-rand-fp8", "gst-981Tflops-4K4K8K-trig-fp8",
                                "gst-639Tflops-4K4K8K-rand-fp16", "gst-523Tflops-4K4K8K-trig-fp16",
                                "gst-581Tflops-4K4K8K-rand-bf16", "gst-552Tflops-4K4K8K-trig-bf16",
                                "gst-100Tflops-3K-trig-sgemm", "gst-100Tflops-3K-rand-sgemm",
                                "gst-70Tflops-8K-trig-dgemm", "gst-70Tflops-8K-rand-dgemm");
  if (std::ranges::count(kNames, name) == 0) return {};
  const std::vector<std::string> parts = split(name, '-');
  RvsAction action{{"matrix_init", parts[3]}, {"transa", "1"},
                   {"transb", "0"},           {"beta", "0"},
                   {"hot_calls", "1000"},     {"ramp_interval", "5000"},
                   {"duration", "15000"},     {"log_interval", "3000"}};
  if (parts[4].ends_with("gemm")) {
    action["ops_type"] = parts[4];
    for (const char* key : {"matrix_size_a", "matrix_size_b", "matrix_size_c"})
      action[key] = parts[2] == "3K" ? "3072" : "8192";
    return action;
  }
  action.insert({{"data_type", parts[4] + "_r"},
                 {"matrix_size_a", "4864"},
                 {"matrix_size_b", "4096"},
                 {"matrix_size_c", "8192"},
                 {"lda", "8320"},
                 {"ldb", "8320"},
                 {"ldc", "4992"}});
  if (parts[4] == "fp8") action["blas_source"] = "hipblaslt";
  return action;
}

class GstClaim {
 public:
  explicit GstClaim(RvsAction action) : action_(std::move(action)) {}

  void describe(Claim& claim) {
    choose_shape(claim);
    choose_types(claim);
    choose_timing(claim);
    const std::string init = text("matrix_init");
    gemm_.data = init == "rand" ? rocm_integers(gemm_.input) : kUniformData;
    if (init == "trig") gemm_.data = init;
    const bool lt = text("blas_source") == "hipblaslt";
    claim.conditions = {.library = lt ? "hipBLASLt" : "rocBLAS", .input_data = gemm_.data};
    if (!lt) {
      claim.differences.emplace_back(
          "the tool called rocBLAS, and the rerun calls hipBLASLt or the device's own library");
    }
    gemm_.describe(claim);
  }

 private:
  [[nodiscard]] std::string text(const char* key, const std::string& usual = "") const {
    const auto found = action_.find(key);
    return found == action_.end() ? usual : found->second;
  }
  [[nodiscard]] std::int64_t number(const char* key, std::int64_t usual) const {
    return whole_number(text(key), kMostExtent).value_or(usual);
  }

  void choose_shape(Claim& claim) {
    gemm_.m = number("matrix_size_a", 0);
    gemm_.n = number("matrix_size_b", 0);
    gemm_.k = number("matrix_size_c", 0);
    if (gemm_.flop_count() == 0) rule_out(claim, "its configuration does not give all three sizes");
    gemm_.layout = {number("transa", 0) == 0 ? 'n' : 't', number("transb", 1) == 0 ? 'n' : 't'};
    gemm_.more = {{"alpha", text("alpha", "1")}, {"beta", text("beta", "1")}};
    for (const char* key : {"lda", "ldb", "ldc"}) {
      if (number(key, 0) > 0) gemm_.more[key] = text(key);
    }
    if (!text("gemm_mode").empty() || !text("scale_a").empty() || !text("scale_b").empty())
      rule_out(claim, "gpubench does not rerun this tool's batched or scaled products");
  }

  void choose_types(Claim& claim) {
    // "sgemm" starts with its type's letter.
    const std::string type = text("data_type", text("ops_type").substr(0, 1));
    gemm_.input = dtype_from_rocm(type, true);
    gemm_.output = dtype_from_rocm(text("out_data_type", type == "i8_r" ? "i32_r" : type), true);
    if (gemm_.input == "fp32" && text("compute_type") == "xf32_r") gemm_.input = "tf32";
    if (gemm_.input.empty() || gemm_.output.empty())
      rule_out(claim, "gpubench has no product of " + in_quotes(type));
  }

  // The tool reports its best interval, each of which has at least one batch of calls.
  void choose_timing(Claim& claim) {
    constexpr std::int64_t kMostIntervals = 20;
    const std::int64_t interval = std::max<std::int64_t>(number("log_interval", 1000), 1);
    gemm_.timing = {
        .timer = "host",
        .warmup = 1,
        .samples = std::clamp<std::int64_t>(number("duration", 0) / interval, 1, kMostIntervals),
        .launches_per_sample = std::max<std::int64_t>(number("hot_calls", 1), 1),
        .statistic = "min"};
    if (const std::int64_t ramp = number("ramp_interval", 0) / 1000; ramp > 0)
      gemm_.more["heat_seconds"] = std::to_string(ramp);
    if (const std::int64_t rotated = number("rotating", 0); rotated > 0)
      gemm_.more["rotate"] = exact_bytes(rotated * kMebibyte);
    claim.method =
        fmt::format("best mean over {} ms, of {}x{}x{}", interval, gemm_.m, gemm_.n, gemm_.k);
    claim.differences.push_back(
        fmt::format("the rerun takes the best of {} batches of {}, and not of intervals of time",
                    gemm_.timing.samples, gemm_.timing.launches_per_sample));
  }

  RvsAction action_;
  GemmRun gemm_;
};

}  // namespace

Claim gst_claim(const std::string& name, const RvsAction& pasted) {
  Claim claim;
  RvsAction action = pasted;
  if (action.empty()) {
    action = shipped_action(name);
    if (action.empty()) {
      return {.why_not_rerun =
                  "the log does not give the action's shape; paste its configuration above it"};
    }
    claim.assumed.emplace_back("the action of that name in RVS's MI300X/gst_single.conf");
  }
  GstClaim(std::move(action)).describe(claim);
  return claim;
}

}  // namespace gpubench::claims
