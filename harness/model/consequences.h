// What follows from a reason or a warning. Everything that judges a case asks here.
#pragma once

#include <cstdint>

#include "model/codes.h"

namespace gpubench {

enum class Severity : std::uint8_t {
  remark,   // On a comparison or a fleet, and not on a measurement.
  caveat,   // The time is true of what ran.
  label,    // Likewise, but the warning goes wherever the time does.
  cut_off,  // The run ended early. The rounds that it finished are true; with none, it is a skip.
  skip,     // There is no time, and nothing is to blame unless the case is `required`.
  failure,  // No time can be true. `expect`, a gate, `accept`, `tune` and `fleet` all refuse it.
};

struct Consequence {
  Severity severity = Severity::caveat;
  ExitStatus exit_status = ExitStatus::passed;  // If this is why a case has no time.
  bool resumable = false;                       // --resume measures the case again.
  // The output was wrong. A later pass does not excuse that, so the evidence of it is kept.
  bool wrong_output = false;
};

// A code of another release is a caveat: that release has already failed the case if it had to.
Consequence consequence_of(Code code);

}  // namespace gpubench
