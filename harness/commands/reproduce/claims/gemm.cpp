#include "commands/reproduce/claims/gemm.h"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace gpubench::claims {
namespace {

std::string usual_output_of(const std::string& input) {
  if (input.starts_with("fp8")) return "bf16";
  if (input == "tf32") return "fp32";
  return input == "int8" ? "int32" : input;
}

}  // namespace

double GemmRun::flop_count() const {
  return 2 * static_cast<double>(m * n) * static_cast<double>(k) * static_cast<double>(batch);
}

void GemmRun::describe(Claim& claim) const {
  claim.label = fmt::format("{}{}{}x{}x{} {}{}", input, input.empty() ? "" : " ", m, n, k, layout,
                            batch > 1 ? fmt::format(" batch {}", batch) : "");
  // The figure is a library's, so gpubench's own kernel must never stand in for it.
  Recipe recipe{.workload = "gemm", .params = more, .measure = timing.measure()};
  recipe.params.insert({{"impl", "library"},
                        {"algorithm", tuned ? "auto" : "1"},
                        {"m", std::to_string(m)},
                        {"n", std::to_string(n)},
                        {"k", std::to_string(k)},
                        {"layout", layout},
                        {"dtype", input},
                        {"pattern", data}});
  if (batch > 1) recipe.params["batch"] = std::to_string(batch);
  if (data == kUniformData || data == kPositiveIntegers) {
    const bool uniform = data == kUniformData;
    recipe.params["pattern"] = uniform ? "normal" : "integers";
    claim.differences.push_back(fmt::format("the tool's input data was {}, and the rerun's is {}",
                                            data, uniform ? "normal" : "integers from -2 to 2"));
  }
  if (const std::string usual = usual_output_of(input); output != usual) {
    if (output.starts_with("fp8") || output == "int8") {
      claim.differences.push_back(
          fmt::format("the tool's output was {}, and the rerun's is {}", output, usual));
    } else {
      recipe.params["out_dtype"] = output;
    }
  }
  claim.recipes = {std::move(recipe)};
}

std::string dtype_from_rocm(std::string_view name, bool fnuz) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"h", "fp16"},
      {"f16", "fp16"},
      {"fp16", "fp16"},
      {"s", "fp32"},
      {"f32", "fp32"},
      {"fp32", "fp32"},
      {"d", "fp64"},
      {"f64", "fp64"},
      {"fp64", "fp64"},
      {"x", "tf32"},
      {"xf32", "tf32"},
      {"bf16", "bf16"},
      {"i8", "int8"},
      {"i32", "int32"},
      {"f8_fnuz", "fp8_e4m3fnuz"},
      {"bf8_fnuz", "fp8_e5m2fnuz"},
      {"fp8_e4m3", "fp8_e4m3"},
      {"fp8_e5m2", "fp8_e5m2"},
  });
  if (name.ends_with("_r")) name.remove_suffix(2);
  if (name == "f8" || name == "fp8" || name == "bf8") {
    return fmt::format("fp8_{}{}", name == "bf8" ? "e5m2" : "e4m3", fnuz ? "fnuz" : "");
  }
  for (const auto& [theirs, ours] : kNames) {
    if (theirs == name) return std::string(ours);
  }
  return "";
}

std::string rocm_integers(std::string_view dtype) {
  return dtype == "fp16" || dtype == "bf16" ? "integers" : kPositiveIntegers;
}

}  // namespace gpubench::claims
