// A tool's report or an entry of the catalogue, as far as reproducing it goes.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "commands/reproduce/claims/claim.h"

namespace gpubench::reproduce {

// A measurement is met within a tolerance, a floor has none below it, and a peak is no target.
enum class Kind : std::uint8_t { measurement, floor, peak };

struct Publication {
  std::string name;  // In the catalogue, or of the file.
  Kind kind = Kind::measurement;
  std::string source;
  std::vector<std::string> matches;  // Patterns for the names that drivers give its device.
  VendorReport report;
  std::set<std::string> gpus;  // The indices that its recipes name, before any filter.
};

inline std::string id_of(const Claim& claim) { return claim.group + "/" + claim.label; }
inline bool is_bandwidth(const Claim& claim) { return claim.quantity == &metrics::kBandwidth; }
inline bool is_arithmetic(const Claim& claim) { return claim.quantity == &metrics::kCompute; }
inline bool is_rate(const Claim& claim) { return is_bandwidth(claim) || is_arithmetic(claim); }

}  // namespace gpubench::reproduce

template <>
inline constexpr auto gpubench::kEnumNames<gpubench::reproduce::Kind> =
    gpubench::names("measurement", "floor", "peak");
