#include "kernels/builtin.h"

#include <array>

#include "kernels/cache_latency/workload.h"
#include "kernels/cache_lookup/workload.h"
#include "kernels/launch_latency/workload.h"
#include "kernels/memcpy/workload.h"
#include "kernels/memset/workload.h"
#include "kernels/rnn_relu/workload.h"
#include "kernels/stream/workload.h"
#include "kernels/user_kernel/workload.h"

namespace gpubench {

Workloads plain_workloads() {
  static const std::array kAll{&memcpy_workload::workload(), &memset_workload::workload(),
                               &stream_workload::workload(), &cache_latency::workload(),
                               &launch_latency::workload(),  &rnn_relu::workload(),
                               &cache_lookup::workload(),    &user_kernel::workload()};
  return kAll;
}

[[gnu::weak]] Workloads builtin_workloads() { return plain_workloads(); }

}  // namespace gpubench
