// NVRTC and hipRTC, which are opened at run time.
#pragma once

#include <string>
#include <vector>

#include "model/device_info.h"

namespace gpubench::user_kernel {

struct CompileJob {
  std::string path;
  // Lines of #define. As options, a name such as T would also reach the compiler's own header.
  std::string definitions;
  std::vector<std::string> macros;  // Their names.
  std::string source;
  std::string entry;  // As C++, with its template arguments.
  std::vector<std::string> options;
};

struct Compiled {
  std::string machine_code;  // Empty if the compiler is older than the GPU.
  std::string ptx;
  std::string symbol;
  std::string log;
};

// Everything besides the job that decides what `compile` gives.
std::string compiler_identity(const DeviceInfo& device);
// Both throw CaseFailure: `declined` if there is no compiler for the device. A `compile_error` has
// the first errors in its message, and the whole log goes to standard error.
Compiled compile(const CompileJob& job, const DeviceInfo& device);

}  // namespace gpubench::user_kernel
