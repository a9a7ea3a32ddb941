// The portable kernels, each compiled once for every sub-group size.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>

#include "backends/sycl/plugin_api.h"

namespace gpubench::plugin {

using WarpSizes = std::integer_sequence<int, 4, 8, 16, 32, 64>;

struct Kernel {
  void (*launch)(sycl::queue& queue, sycl::nd_range<1> range, const void* args);
};

// By name and warp size.
inline std::map<std::pair<std::string, int>, Kernel>& kernel_table() {
  static std::map<std::pair<std::string, int>, Kernel> table;
  return table;
}

template <typename Entry, typename Args, int kWarp>
struct Body {
  Args args;

  [[sycl::reqd_sub_group_size(kWarp)]] void operator()(sycl::nd_item<1> /*item*/) const {
    Entry::template run<kWarp>(args);
  }

  // Without an event, which would cost time between one launch and the next.
  static void launch(sycl::queue& queue, sycl::nd_range<1> range, const void* args) {
    sycl::ext::oneapi::experimental::nd_launch(queue, range, Body{*static_cast<const Args*>(args)});
  }
};

template <typename Entry, typename Args, int... kWarp>
bool enter_kernel(const char* name, std::integer_sequence<int, kWarp...> /*sizes*/) {
  return (kernel_table()
              .emplace(std::pair(name, kWarp), Kernel{&Body<Entry, Args, kWarp>::launch})
              .second &&
          ...);
}

}  // namespace gpubench::plugin
