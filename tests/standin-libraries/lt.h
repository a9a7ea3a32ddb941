// What sets cuBLASLt and hipBLASLt apart.
#pragma once

#include <cstddef>
#include <map>

#include "support.h"

namespace standin {

struct LtNumbers {
  int invalid_value;
  int not_supported;
  int no_transpose;
  int transpose;
  int transpose_a;
  int transpose_b;
  int batch_count;
  int batch_step;
  int most_workspace;
  std::map<int, Type> types;
  std::map<int, int> scale_of_compute_type;
  std::size_t suggestion_bytes;
  std::size_t workspace_offset;
  std::size_t status_offset;
};

const LtNumbers& lt_numbers();

}  // namespace standin
