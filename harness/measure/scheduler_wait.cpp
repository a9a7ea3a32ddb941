#include "measure/scheduler_wait.h"

#include <filesystem>
#include <fstream>

namespace gpubench {

std::optional<double> seconds_kept_waiting() {
  std::optional<double> total;
  std::error_code error;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", error)) {
    double running_ns = 0;
    double waiting_ns = 0;
    if (std::ifstream(thread.path() / "schedstat") >> running_ns >> waiting_ns) {
      total = total.value_or(0) + (waiting_ns / 1e9);
    }
  }
  return total;
}

}  // namespace gpubench
