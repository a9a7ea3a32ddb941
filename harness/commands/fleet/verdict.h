// From symptoms to the components that are at fault.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/fleet/circumstances.h"
#include "commands/fleet/symptoms.h"

namespace gpubench::fleet {

struct Finding {
  Kind kind = Kind::missing;
  std::string host;                 // Empty for a model, or a file whose host is not known.
  std::string machine;              // Which host of that name, if it is known.
  const Member* member = nullptr;   // Null if it is about the host or a file.
  const Member* partner = nullptr;  // The other end, if it is about one link.
  std::string file;
  std::string summary;
  std::vector<Symptom> symptoms;  // From the worst.
  std::vector<Contrast> contrasts;
  std::string next;
  std::string_view label;  // The kind, in words that are true of this finding.
};

struct HostVerdict {
  std::string name;
  std::string machine;
  std::vector<std::size_t> members;
  std::optional<Kind> worst;  // Absent if it has no finding.
  std::string_view label;     // Of such a finding.
  bool judged = false;        // Each of its devices was held to something.

  // "passed", "not_judged", or the kind of its worst finding.
  [[nodiscard]] std::string_view status() const {
    if (worst) return name_of(*worst);
    return judged ? "passed" : "not_judged";
  }
};

// It points into the fleet.
struct FleetVerdict {
  std::vector<HostVerdict> hosts;
  std::vector<Finding> findings;
  std::vector<std::optional<double>> worst_ratio;  // By member.
  std::vector<Note> notes;
  ExitStatus status = ExitStatus::passed;
  std::string summary;
};

FleetVerdict judge_fleet(const FleetResults& fleet, const std::vector<std::string>& expected_hosts,
                         std::optional<double> threshold);

}  // namespace gpubench::fleet
