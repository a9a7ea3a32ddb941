// Holds each case on each device to its peers and to its expectations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/fleet/fleet_results.h"

namespace gpubench {
namespace fleet {

// From the worst.
enum class Kind : std::uint8_t { failed, missing, skipped, slow };

struct Symptom {
  Kind kind = Kind::slow;
  std::size_t member = 0;
  const Record* record = nullptr;  // Null if the device has none.
  std::string id;
  std::string message;
  std::optional<double> ratio;  // Of its time to the median of its peers.
  // It was measured, though its kind is `skipped`, or only missed a limit, though that is `slow`.
  bool is_unlike_kind = false;
};

struct Examination {
  std::vector<Symptom> symptoms;
  // By member: its highest ratio, and whether any case of it was held to anything.
  std::vector<std::optional<double>> worst_ratio;
  std::vector<bool> judged;
  std::vector<Note> notes;               // On what could not be seen.
  std::vector<std::string> blind_spots;  // Where not even a twofold slowdown could be.
};

// `threshold` replaces each benchmark's own. The fleet must outlive the result.
Examination examine(const FleetResults& fleet, std::optional<double> threshold);

}  // namespace fleet

template <>
inline constexpr auto kEnumNames<fleet::Kind> = names("failed", "missing", "skipped", "slow");

}  // namespace gpubench
