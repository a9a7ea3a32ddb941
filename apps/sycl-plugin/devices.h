// The SYCL devices that gpubench can use.
#pragma once

#include <sycl/sycl.hpp>
#include <vector>

#include "backends/sycl/plugin_api.h"

namespace gpubench::plugin {

struct OpenDevice {
  sycl::device device;
  sycl::context context;  // Its platform's, so that events and addresses pass between peers.
};

// Intel's GPUs, and then at most one CPU.
const std::vector<OpenDevice>& usable_devices();
DeviceFacts describe_device(int index);

}  // namespace gpubench::plugin
