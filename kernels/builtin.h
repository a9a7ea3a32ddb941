// The workloads of this program. Each folder defines one, in its workload.cpp.
#pragma once

#include "workload/workload.h"

namespace gpubench {

// clang-format off
namespace memcpy_workload { const Workload& workload(); }
namespace memset_workload { const Workload& workload(); }
namespace stream_workload { const Workload& workload(); }
namespace cache_latency { const Workload& workload(); }
namespace launch_latency { const Workload& workload(); }
namespace rnn_relu { const Workload& workload(); }
namespace gemm { const Workload& workload(); }
namespace collective { const Workload& workload(); }
namespace cache_lookup { const Workload& workload(); }
namespace user_kernel { const Workload& workload(); }
// clang-format on

Workloads builtin_workloads();

}  // namespace gpubench
