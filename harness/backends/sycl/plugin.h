// Finds the SYCL plug-in, and loads it if it belongs to this build.
#pragma once

#include <string>

#include "backends/sycl/plugin_api.h"
#include "model/device_info.h"

namespace gpubench::plugin {

struct Loaded {
  const Table* table = nullptr;
  // Without a table: why there is none.
  BackendState state = BackendState::ready;
  std::string problem;
};

// The file that GPUBENCH_SYCL_PLUGIN names, or else the one in ../lib/gpubench beside the program.
const Loaded& load();
// The plug-in must have loaded.
inline const Table& table() { return *load().table; }
// Throws CaseFailure if there is an error.
void check(Error error, const char* action);

}  // namespace gpubench::plugin
