#include "kernels/builtin.h"

#include <array>

#include "kernels/cache_lookup/workload.h"
#include "kernels/memcpy/workload.h"
#include "kernels/rnn_relu/workload.h"

namespace gpubench {

Workloads builtin_workloads() {
  static const std::array kAll{&copy::workload(), &rnn::workload(), &cache::workload()};
  return kAll;
}

}  // namespace gpubench
