// A workload's description of its parameters and metrics. It drives validation, help and reports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/kernel_image.h"
#include "model/measure_settings.h"
#include "model/metric.h"
#include "model/params.h"

namespace gpubench {

// The parameter that names a case's variant, if its benchmark has `variants`.
inline constexpr const char* kVariantParam = "variant";

// A `variable` is a user's own: a number, a boolean or text, as it looks.
enum class ParamType : std::uint8_t { count, bytes, real, variable, boolean, choice, dtype, file };

template <>
inline constexpr auto kEnumNames<ParamType> =
    names("count", "bytes", "real", "variable", "boolean", "choice", "dtype", "file");

// What a parameter means to the rest of the harness. workload/roles.h finds a case's by its role.
enum class ParamRole : std::uint8_t {
  none,
  size,      // How many bytes of data there are.
  capacity,  // How much a cache that the workload keeps can hold.
  threads,   // How many of the CPU's threads share the work.
  dtype,     // The type of the main data.
  implementation,
  algorithm,        // Within a vendor's library.
  source_gpu,       // An index, or `each`.
  destination_gpu,  // Likewise.
  gpu_set,          // The GPUs that are busy at once. Only a case of such a pattern has it.
  numa_node,        // Where the host memory is.
  heating,          // Seconds of load before each round's samples.
};

constexpr bool names_gpu(ParamRole role) {
  return role == ParamRole::source_gpu || role == ParamRole::destination_gpu;
}

struct ParamSpec {
  std::string_view name;
  ParamType type = ParamType::count;
  std::optional<Value> fallback;  // A number whose default is `auto` also accepts that word.
  std::string_view help;
  std::vector<std::string_view> choices;
  double least = 1;
  double most = 1 << 30;
  // It says how the work is done, and not what, so times compare though `auto` chose differently.
  bool is_method = false;
  bool may_tune = false;  // It is no method, but each of its values does the same work.
  ParamRole role = ParamRole::none;
  bool is_always_shown = false;  // Tables have it even if the suite left it at its default.

  [[nodiscard]] bool takes_range() const { return type <= ParamType::variable; }
  // These throw InputError.
  [[nodiscard]] Value parse(std::string_view text) const;
  [[nodiscard]] Value parse_number(std::string_view text) const;  // Of any size.
  void check_range(double number) const;
  // The one spelling that ids use.
  [[nodiscard]] std::string format(const Value& value) const;
};

Value parse_variable(std::string_view text);

// A counter that describes a kernel as it was loaded, such as its registers.
struct ResourceCounter {
  std::string_view name;
  bool is_share = false;
};

struct WorkloadSchema {
  std::string_view name;
  int version = 1;  // Rises when what is measured changes.
  // A version that changed only what `auto` means, so that it compares with the one before.
  int version_of_new_defaults = 0;
  std::string_view summary;
  CacheState cache = CacheState::cold;
  const KernelImage* image = nullptr;
  // A YAML list of small cases whose sizes fit no vector, warp or block, for `doctor` to verify.
  std::string_view awkward_cases;
  std::vector<ParamSpec> params;
  // Only for their roles: parameters that `resolve` adds, or that users are likely to declare.
  std::vector<ParamSpec> unlisted_params;
  // Beyond those that every workload has. Each appears in every format, and in `expect`.
  std::vector<Metric> metrics;
  std::vector<ResourceCounter> resource_counters;  // A comparison shows their changes.
  // The table leaves out its bandwidth, which would seem to be what the share of peak is about.
  bool bound_by_arithmetic = false;
  bool takes_recipe = false;  // A benchmark gives it a `kernel:`, and parameters of its own.

  // In any letter case.
  [[nodiscard]] const ParamSpec* find(std::string_view param) const;
  [[nodiscard]] std::vector<std::string_view> param_names() const;
  void fill_defaults(Params& written) const;
  // All that `expect` may name.
  [[nodiscard]] std::vector<const Metric*> expectable_metrics() const;
};

// A workload's schema as its variants have it: with their names as a parameter, and a speed-up.
WorkloadSchema with_variants(WorkloadSchema schema, std::vector<std::string_view> variants);

// By its key in `expect`, or null. Without a schema, it finds those that every workload has.
const Metric* find_metric(const WorkloadSchema* schema, std::string_view key);

}  // namespace gpubench
