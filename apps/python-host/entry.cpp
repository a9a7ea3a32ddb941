// Python calls this and keeps its lock, so no thread of the user's runs Python between launches.
#include <array>
#include <iostream>

#include "kernels/builtin.h"
#include "run/profiling.h"
#include "run/worker.h"

// `profile_folder` is null for an ordinary worker.
extern "C" int gpubench_serve(const char* profile_folder) try {
  const std::array workloads{&gpubench::user_kernel::workload()};
  if (profile_folder == nullptr) {
    gpubench::serve_as_worker(workloads);
  } else {
    gpubench::serve_profiler(profile_folder, workloads);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gpubench: " << error.what() << '\n';
  return 1;
}
