#include "device/simt.h"
#include "kernels/launch_latency/args.h"

namespace gpubench::launch_latency {

// As near to empty as a kernel can be and still prove that it ran: it does not wait for the sum.
GPUBENCH_DEVICE void tally(const TallyArgs& args) { simt::atomic_add(args.count, 1); }

// For host memory, where not every link can do atomics.
GPUBENCH_DEVICE void raise_flag(const TallyArgs& args) { *args.count = 1; }

GPUBENCH_KERNEL(launching_tally, TallyArgs, tally)
GPUBENCH_KERNEL(launching_flag, TallyArgs, raise_flag)

}  // namespace gpubench::launch_latency
