#pragma once

#include "kernels/common/cpu_loop.h"
#include "kernels/common/work_queues.h"
#include "kernels/stream/args.h"
#include "kernels/stream/problem.h"

namespace gpubench::stream_workload {

// Does one thread's share, with the widest vectors that the processor has. `queues` has one for
// each member.
void run_share(const Problem& problem, const StreamArgs& args, CpuLoop loop, WorkQueue* queues,
               TeamMember member);

}  // namespace gpubench::stream_workload
