#include "device/arithmetic_units.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace gpubench {
namespace {

// FLOPs of one multiprocessor in one cycle; zero if not known.
struct Rates {
  Vendor vendor;
  std::string_view arch;
  std::string_view model;  // A pattern for the name.
  int fp32;
  int tf32;
  int fp16;
  int bf16;
  int fp64;
  int int8;
};

// The first row that matches applies.
// clang-format off
constexpr auto kRates = std::to_array<Rates>({
    {Vendor::nvidia, "sm_70",  "*",             128, 0,    1024, 0,    64,  0},
    {Vendor::nvidia, "sm_75",  "Tesla T4*",     128, 0,    1024, 0,    0,   2048},
    {Vendor::nvidia, "sm_75",  "*",             128, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_80",  "NVIDIA A*",     128, 1024, 2048, 2048, 128, 4096},
    {Vendor::nvidia, "sm_86",  "NVIDIA A10",    256, 512,  1024, 1024, 0,   2048},
    {Vendor::nvidia, "sm_86",  "NVIDIA A40",    256, 512,  1024, 1024, 0,   2048},
    {Vendor::nvidia, "sm_86",  "*GeForce RTX*", 256, 256,  512,  512,  0,   2048},
    {Vendor::nvidia, "sm_86",  "*",             256, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_89",  "NVIDIA L4",     256, 512,  1024, 1024, 0,   2048},
    {Vendor::nvidia, "sm_89",  "NVIDIA L40S",   256, 512,  1024, 1024, 0,   2048},
    {Vendor::nvidia, "sm_89",  "*GeForce RTX*", 256, 256,  512,  512,  0,   2048},
    {Vendor::nvidia, "sm_89",  "*",             256, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_90",  "*H100*",        256, 2048, 4096, 4096, 256, 8192},
    {Vendor::nvidia, "sm_90",  "*H200*",        256, 2048, 4096, 4096, 256, 8192},
    {Vendor::nvidia, "sm_90",  "*H?00*",        256, 2048, 4096, 4096, 0,   8192},
    {Vendor::nvidia, "sm_90",  "*",             256, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_100", "*",             256, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_103", "*",             256, 0,    0,    0,    0,   0},
    {Vendor::nvidia, "sm_120", "*",             256, 0,    0,    0,    0,   0},
    {Vendor::amd,    "gfx90a", "*",             256, 0,    1024, 1024, 256, 1024},
    {Vendor::amd,    "gfx942", "*",             256, 0,    2048, 2048, 256, 4096},
});
// clang-format on

}  // namespace

std::vector<Dtype> tensor_core_dtypes(std::string_view name, int capability) {
  constexpr int kTuring = 75;
  constexpr int kAmpere = 80;
  if (capability >= kAmpere) return {Dtype::fp16, Dtype::bf16, Dtype::tf32};
  // Turing's smaller chips have the instruction, but no cores for it.
  const bool lacks_cores = std::ranges::any_of(
      names("*GTX 16*", "* MX???*", "* T?00*", "* T550*", "* T1?00*", "* T2000*"),
      [&](std::string_view model) { return glob_matches(std::string(model), std::string(name)); });
  if (capability >= kTuring && !lacks_cores) return {Dtype::fp16};
  return {};
}

std::vector<Dtype> matrix_core_dtypes(std::string_view arch) {
  if (arch == "gfx90a" || arch == "gfx942" || arch == "gfx950" || arch.starts_with("gfx11"))
    return {Dtype::fp16, Dtype::bf16};
  return {};
}

bool flushes_subnormal_factors(const DeviceInfo& device) { return device.arch == "gfx90a"; }

std::optional<double> peak_flop_per_s(const DeviceInfo& device, Dtype dtype) {
  const auto* rates = std::ranges::find_if(kRates, [&](const Rates& row) {
    return row.vendor == device.vendor && row.arch == device.arch &&
           glob_matches(std::string(row.model), device.name);
  });
  if (rates == kRates.end()) return std::nullopt;
  int per_cycle = 0;
  if (dtype == Dtype::fp32) per_cycle = rates->fp32;
  if (dtype == Dtype::tf32) per_cycle = rates->tf32;
  if (dtype == Dtype::fp16) per_cycle = rates->fp16;
  if (dtype == Dtype::bf16) per_cycle = rates->bf16;
  if (dtype == Dtype::fp64) per_cycle = rates->fp64;
  if (dtype == Dtype::int8) per_cycle = rates->int8;
  // Every chip in the table that has fp8 multiplies it twice as fast as fp16.
  const bool has_fp8 =
      is_fnuz(dtype) ? device.arch == "gfx942" : device.arch == "sm_89" || device.arch == "sm_90";
  if (is_fp8(dtype) && has_fp8) per_cycle = 2 * rates->fp16;
  const double peak = device.rated_clock_hz * device.processors * per_cycle;
  return peak > 0 ? std::optional(peak) : std::nullopt;
}

std::optional<double> boosted_peak(std::optional<double> rated_peak, const DeviceInfo& device,
                                   const Telemetry& state) {
  const double clock = state.clock_hz.value_or(0);
  if (!rated_peak || clock <= device.rated_clock_hz) return std::nullopt;
  return *rated_peak * clock / device.rated_clock_hz;
}

}  // namespace gpubench
