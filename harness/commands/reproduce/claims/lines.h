// A pasted report's lines, without what terminals, loggers, launchers and editors added to them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench::claims {

enum class Tool : std::uint8_t {
  none,
  nvbandwidth,
  bandwidth_test,
  babelstream,
  rocm_bandwidth_test,
  transferbench,
  nccl_tests,
  p2p_test,
  blas_bench,  // hipblaslt-bench and rocblas-bench.
  rvs,
  mamf_finder,
};

struct Line {
  std::string text;  // Trimmed, with one space between words.
  int number = 0;
  Tool tool = Tool::none;  // If it has a phrase that only that tool prints.

  [[nodiscard]] bool is_foreign_to(Tool reader) const {
    return tool != Tool::none && tool != reader;
  }
};

// Leaves out empty lines. If a launcher mixed the output of several hosts or ranks, each one's
// lines come together. Throws InputError.
std::vector<Line> clean_lines(std::string_view bytes);

}  // namespace gpubench::claims
