#include "kernels/common/thread_count.h"

#include <algorithm>

namespace gpubench {

ParamSpec threads_param(std::string_view help) {
  return {.name = "threads",
          .fallback = kAuto,
          .help = help,
          .choices = {kAllThreads},
          .most = 4096,
          .may_tune = true,
          .role = ParamRole::threads};
}

double threads_for_traffic(double bytes) {
  // About 40 us of a core even from the cache, against 2 us to fork and join.
  constexpr double kBytesPerThread = 2 << 20;
  return bytes / kBytesPerThread;
}

void resolve_threads(Params& params, const DeviceInfo& device, double worthwhile) {
  if (device.runs_simt) {
    params.erase("threads");
  } else if (params.is("threads", kAllThreads)) {
    params.set("threads", std::int64_t{device.processors});
  } else if (params.is("threads", kAuto)) {
    params.set("threads", static_cast<std::int64_t>(
                              std::max(std::min<double>(worthwhile, device.processors), 1.0)));
  }
}

}  // namespace gpubench
