// Each reader looks through all the lines, and takes those of its tool. They throw InputError.
#pragma once

#include <span>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/lines.h"

namespace gpubench::claims {

void read_nvbandwidth(std::span<const Line> lines, Collector& out);
void read_bandwidth_test(std::span<const Line> lines, Collector& out);
void read_babelstream(std::span<const Line> lines, Collector& out);
void read_rocm_bandwidth_test(std::span<const Line> lines, Collector& out);
void read_transferbench(std::span<const Line> lines, Collector& out);
void read_nccl_tests(std::span<const Line> lines, Collector& out);
void read_p2p_test(std::span<const Line> lines, Collector& out);
void read_hipblaslt_bench(std::span<const Line> lines, Collector& out);
void read_rocblas_bench(std::span<const Line> lines, Collector& out);
void read_rvs(std::span<const Line> lines, Collector& out);
void read_mamf_finder(std::span<const Line> lines, Collector& out);

}  // namespace gpubench::claims
