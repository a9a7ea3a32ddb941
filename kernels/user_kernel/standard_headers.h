// Run-time compilers have no standard library, yet ordinary .cu files include its basic headers.
#pragma once

#include <string>
#include <vector>

namespace gpubench::user_kernel {

struct Header {
  std::string name;
  std::string text;
};

std::vector<Header> nvrtc_headers();
std::vector<Header> hiprtc_headers();

}  // namespace gpubench::user_kernel
