#include "run/interruption.h"

#include <csignal>

namespace gpubench {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler has nowhere else.
volatile std::sig_atomic_t received = 0;

void remember(int signal) { received = signal; }

}  // namespace

void catch_interruptions() {
  struct sigaction action = {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;  // Writing the results must go on.
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

std::optional<ExitStatus> interruption() {
  if (received == 0) return std::nullopt;
  return received == SIGINT ? ExitStatus::interrupted : ExitStatus::terminated;
}

}  // namespace gpubench
