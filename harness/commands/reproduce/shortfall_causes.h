// What could have made one case fall short of a claim, and what the run shows of each cause.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/judging.h"

namespace gpubench::reproduce {

// `observed` is a fact of this run that could explain a shortfall, and not a proof that it does.
enum class CauseStatus : std::uint8_t { observed, excluded, unknown, conjecture };

struct Cause {
  CauseStatus status = CauseStatus::conjecture;
  std::string topic;  // A stable code.
  std::string text;
  std::string remedy;

  auto operator<=>(const Cause&) const = default;
};

// One case of a check that fell short on this machine.
struct Shortfall {
  const Check& check;
  const Judgement& judgement;
  const ClaimPlace& place;
  const Case& item;
  std::span<const Round> rounds;
  const DeviceInfo& device;
  const Context& context;
  const Counters& counters;
};

// Only those that bear on that kind of claim.
std::vector<Cause> find_causes(const Shortfall& shortfall);

// What moves a library's figure: its version, and for arithmetic the input data, the power limit
// and the clock that those leave.
std::vector<Cause> compare_conditions(const Shortfall& shortfall);
inline constexpr const char* kPowerCapReason = "power cap";  // As the back ends name it.
// Whether some round ran at the GPU's power limit.
bool is_power_bound(std::span<const Round> rounds);

// The device that a claim was made on, held against ours.
Cause compare_models(const Check& check, const DeviceInfo& device);

// Whether the report has figures of this device's model that belong to another check, so that the
// device is not held to this one.
bool is_of_another_pool(const Check& check, const DeviceInfo& device);

}  // namespace gpubench::reproduce

template <>
inline constexpr auto gpubench::kEnumNames<gpubench::reproduce::CauseStatus> =
    gpubench::names("observed", "excluded", "unknown", "conjecture");
