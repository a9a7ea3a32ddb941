// Ctrl-C and SIGTERM as a request to stop and save.
#pragma once

#include <exception>
#include <optional>

#include "core/errors.h"

namespace gpubench {

class Interrupted : public std::exception {};

// From now on, those signals only set a flag, unless one is repeated seconds later.
void catch_interruptions();
// The status to exit with, if one has come.
std::optional<ExitStatus> interruption();

inline void throw_if_interrupted() {
  if (interruption()) throw Interrupted();
}

}  // namespace gpubench
