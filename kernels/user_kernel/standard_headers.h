// Run-time compilers have no standard library, yet ordinary .cu files include its basic headers.
#pragma once

#include <string>
#include <vector>

namespace gpubench::user_kernel {

struct Header {
  std::string name;
  std::string text;
};

std::vector<Header> standard_headers(bool for_hip);

}  // namespace gpubench::user_kernel
