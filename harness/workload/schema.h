// A workload's description of its parameters. It drives validation, help and the manual's tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/kernel_image.h"
#include "model/measure_settings.h"
#include "model/params.h"

namespace gpubench {

// A `variable` is a user's own: a number, a boolean or text, as it looks.
enum class ParamType : std::uint8_t { count, bytes, real, variable, boolean, choice, dtype, file };

template <>
inline constexpr auto kEnumNames<ParamType> =
    names("count", "bytes", "real", "variable", "boolean", "choice", "dtype", "file");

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
  bool may_tune = false;   // It is no method, but each of its values does the same work.
  bool names_gpu = false;  // It is an index, or `each`.

  [[nodiscard]] bool takes_range() const { return type <= ParamType::variable; }
  // These throw InputError.
  [[nodiscard]] Value parse(std::string_view text) const;
  [[nodiscard]] Value parse_number(std::string_view text) const;  // Of any size.
  void check_range(double number) const;
  // The one spelling that ids use.
  [[nodiscard]] std::string format(const Value& value) const;
};

Value parse_variable(std::string_view text);

struct WorkloadSchema {
  std::string_view name;
  int version = 1;  // Rises when what is measured changes.
  std::string_view summary;
  CacheState cache = CacheState::cold;
  const KernelImage* image = nullptr;
  // A YAML list of small cases whose sizes fit no vector, warp or block, for `doctor` to verify.
  std::string_view awkward_cases;
  std::vector<ParamSpec> params;
  bool takes_recipe = false;  // A benchmark gives it a `kernel:`, and parameters of its own.

  // In any letter case.
  [[nodiscard]] const ParamSpec* find(std::string_view param) const;
  [[nodiscard]] std::vector<std::string_view> param_names() const;
  void fill_defaults(Params& written) const;
};

}  // namespace gpubench
