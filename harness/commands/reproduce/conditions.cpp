// The conditions of a library's published figure, held against those of the rerun.
#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/recipes.h"
#include "commands/reproduce/shortfall_causes.h"
#include "core/statistics.h"
#include "workload/roles.h"

namespace gpubench::reproduce {
namespace {

// As the counter has it. Zero if the text is no version.
int version_number(std::string_view text) {
  const std::vector<std::string> parts = split(text, '.');
  const auto part = [&](std::size_t i) {
    return i < parts.size() ? std::clamp(leading_number(parts[i], 0), 0, 9999) : 0;
  };
  return (part(0) * 10'000) + (part(1) * 100) + part(2);
}

std::string library_here(const Shortfall& shortfall) {
  if (const Params::Entry* entry = find_param(shortfall.item, ParamRole::implementation))
    return to_text(entry->second);
  return shortfall.device.backend == "hip" ? "RCCL" : "NCCL";
}

Cause compare_libraries(const Shortfall& shortfall, int ours) {
  const std::string& theirs = shortfall.check.first().conditions.library;
  const std::size_t space = std::min(theirs.find(' '), theirs.size());
  const std::string name = library_here(shortfall);
  const std::string here =
      fmt::format("{} {}.{}.{}", name, ours / 10'000, ours / 100 % 100, ours % 100);
  const auto cause = [](CauseStatus status, std::string text, std::string remedy = "") {
    return Cause{status, "library", std::move(text), std::move(remedy)};
  };
  const bool same = to_lower(theirs.substr(0, space)) == to_lower(name);
  const int version = version_number(trim(std::string_view(theirs).substr(space)));
  if (theirs.empty() || (same && version == 0)) {
    return cause(CauseStatus::unknown,
                 "the version of the publisher's library (here " + here + ")");
  }
  if (same && version == ours)
    return cause(CauseStatus::excluded, "another version of the library (" + here + ")");
  if (same && version > ours) {
    return cause(
        CauseStatus::observed,
        fmt::format("the library here is {}, which is older than the publisher's {}", here, theirs),
        "install the publisher's version of the library");
  }
  return cause(
      CauseStatus::conjecture,
      fmt::format("the library may matter: the publisher used {}, and this is {}", theirs, here));
}

// Inputs whose bits seldom change draw less power, which leaves a higher clock.
Cause compare_input_data(const Check& check) {
  const std::string& theirs = check.first().conditions.input_data;
  std::string ours = to_lower(param_of(check.terms.front().recipe, kPatternParam));
  if (ours.empty()) ours = "normal";
  const auto is_calm = [](const std::string& data) {
    return data == "zeros" || data == "constant" || data.ends_with("integers");
  };
  if (theirs.empty()) {
    return {CauseStatus::unknown, "input_data",
            "the publisher's input data (zeros can raise the clock by half)"};
  }
  if (theirs == ours)
    return {CauseStatus::excluded, "input_data", "other input data (" + ours + ")"};
  const std::string both =
      fmt::format("the publisher's input data was {}, and the rerun's is {}", theirs, ours);
  if (is_calm(theirs) && !is_calm(ours)) {
    return {CauseStatus::observed, "input_data", both + ", which draws more power",
            "rerun with the publisher's data"};
  }
  return {CauseStatus::conjecture, "input_data", both};
}

Cause compare_power_limits(const Shortfall& shortfall) {
  const std::optional<double> theirs = shortfall.check.first().conditions.power_limit_w;
  std::optional<double> ours;
  for (const Round& round : shortfall.rounds) ours = std::max(ours, round.telemetry.power_limit_w);
  const std::string& id = shortfall.device.id;
  if (theirs && ours && *ours < *theirs - 1) {
    return {CauseStatus::observed, "power_limit",
            fmt::format("the power limit of {} is {:.0f} W, and the publisher's was {:.0f} W", id,
                        *ours, *theirs)};
  }
  if (theirs && ours) {
    return {CauseStatus::excluded, "power_limit",
            fmt::format("a lower power limit than the publisher's {:.0f} W", *theirs)};
  }
  if (is_power_bound(shortfall.rounds)) {
    return {CauseStatus::observed, "power_limit",
            fmt::format("{} ran at its power limit{}, as is usual for dense products, so its "
                        "clock depends on the limit, the cooling and the chip",
                        id, ours ? fmt::format(" of {:.0f} W", *ours) : ""),
            "compare the power limit with the publisher's"};
  }
  return {CauseStatus::unknown, "power_limit", "whether the power limit is below the publisher's"};
}

Cause compare_clocks(const Shortfall& shortfall, double theirs) {
  constexpr double kNear = 0.97;
  std::vector<double> clocks;
  for (const Round& round : shortfall.rounds) {
    if (round.clock_hz) clocks.push_back(*round.clock_hz);
  }
  if (clocks.empty()) return {CauseStatus::unknown, "clock", "the clock under this load"};
  const double ours = median(clocks);
  const std::string both =
      fmt::format("{:.0f} MHz here, and {:.0f} MHz for the publisher", ours / 1e6, theirs / 1e6);
  if (ours >= kNear * theirs)
    return {CauseStatus::excluded, "clock", "a lower clock (" + both + ")"};
  return {CauseStatus::observed, "clock", "the clock under this load was " + both,
          "check its power limit and cooling"};
}

}  // namespace

bool is_power_bound(std::span<const Round> rounds) {
  return std::ranges::any_of(rounds, [](const Round& round) {
    const ThrottleReasons& reasons = round.telemetry.throttle_reasons;
    return reasons && std::ranges::count(*reasons, kPowerCapReason) > 0;
  });
}

std::vector<Cause> compare_conditions(const Shortfall& shortfall) {
  const Claim& claim = shortfall.check.first();
  std::vector<Cause> causes;
  const auto version = shortfall.counters.find(kLibraryVersionCounter);
  if (version != shortfall.counters.end())
    causes.push_back(compare_libraries(shortfall, static_cast<int>(version->second)));
  if (!is_arithmetic(claim) || !shortfall.device.is_gpu) return causes;
  if (shortfall.item.params.find(kPatternParam) != nullptr)
    causes.push_back(compare_input_data(shortfall.check));
  causes.push_back(compare_power_limits(shortfall));
  if (const std::optional<double> clock = claim.conditions.clock_hz)
    causes.push_back(compare_clocks(shortfall, *clock));
  return causes;
}

}  // namespace gpubench::reproduce
