#include "kernels/builtin.h"

#include <array>

namespace gpubench {

Workloads builtin_workloads() {
  static const std::array kAll{&memcpy_workload::workload(), &memset_workload::workload(),
                               &stream_workload::workload(), &cache_latency::workload(),
                               &launch_latency::workload(),  &rnn_relu::workload(),
                               &cache_lookup::workload(),    &gemm::workload(),
                               &collective::workload(),      &user_kernel::workload()};
  return kAll;
}

}  // namespace gpubench
