#include "run/interruption.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace gpubench {
namespace {

std::atomic<int> received = 0;
std::atomic<std::time_t> received_at = 0;

// Someone who asks again, after waiting, wants out of a write that is stuck. Some tools send two
// signals at once.
void remember(int signal) {
  constexpr int kKilledBySignal = 128;
  const std::time_t now = std::time(nullptr);
  if (received == 0) {
    received_at = now;
    received = signal;
  } else if (now - received_at >= 2) {
    _exit(kKilledBySignal + signal);
  }
}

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
