// Arithmetic on a case's parameters, such as `ceil_div(n, BLOCK)`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/element.h"
#include "model/device_info.h"
#include "model/params.h"

namespace gpubench {

// What a formula may ask of the device, unless a variable has the name.
inline constexpr auto kDeviceFacts = names("warp_size", "multiprocessors");

// Where a whole number is wanted, `/` between whole numbers rounds towards zero, as in C.
enum class Division : std::uint8_t { whole, real };

struct Formula {
  std::string text;
  std::string where;  // The place in the suite, with which errors start.

  // These throw InputError. The first also checks the syntax, and does not say where.
  [[nodiscard]] std::vector<std::string> variables() const;
  [[nodiscard]] Number evaluate(const Params& params, const DeviceInfo& device,
                                Division division) const;
  [[nodiscard]] std::int64_t whole(const Params& params, const DeviceInfo& device,
                                   std::int64_t least, std::int64_t most) const;
  [[noreturn]] void refuse(const std::string& problem) const;
};

bool is_identifier(std::string_view text);

}  // namespace gpubench
