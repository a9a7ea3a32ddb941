// The CUDA driver API, opened at run time so that the program starts on a machine without it.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "core/shared_library.h"

namespace gpubench::cuda {

// Throws the CaseFailure that fits the result.
[[noreturn]] void fail(CUresult result, const char* call);
// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)".
std::string describe(CUresult result);
// 12040 is "12.4".
std::string version_text(int version);

// One driver function. Calling it throws on failure; `attempt` returns the result. A function that
// the driver lacks fails when it is called, so it costs one feature.
template <typename Pointer>
struct Call {
  const char* name;
  Pointer pointer;

  template <typename... Args>
  CUresult attempt(Args... args) const {
    return pointer == nullptr ? CUDA_ERROR_NOT_SUPPORTED : pointer(args...);
  }
  template <typename... Args>
  void operator()(Args... args) const {
    if (const CUresult result = attempt(args...); result != CUDA_SUCCESS) fail(result, name);
  }
};

class Driver {
 public:
  SharedLibrary library{"libcuda.so.1"};

  // The version fixes the signature, whichever toolkit compiled this and whichever driver runs it.
  // NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define GPUBENCH_CALL(name, version)                                 \
  Call<PFN_cu##name##_v##version> name {                             \
    "cu" #name, find<PFN_cu##name##_v##version>("cu" #name, version) \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  // NOLINTBEGIN(readability-identifier-naming): the driver's own names.
  GPUBENCH_CALL(DriverGetVersion, 2020);
  GPUBENCH_CALL(GetErrorName, 6000);
  GPUBENCH_CALL(GetErrorString, 6000);
  GPUBENCH_CALL(DeviceGetCount, 2000);
  GPUBENCH_CALL(DeviceGet, 2000);
  GPUBENCH_CALL(DeviceGetName, 2000);
  GPUBENCH_CALL(DeviceGetUuid, 11040);
  GPUBENCH_CALL(DeviceGetPCIBusId, 4010);
  GPUBENCH_CALL(DeviceTotalMem, 3020);
  GPUBENCH_CALL(DeviceGetAttribute, 2000);
  GPUBENCH_CALL(DeviceCanAccessPeer, 4000);
  GPUBENCH_CALL(DevicePrimaryCtxRetain, 7000);
  GPUBENCH_CALL(DevicePrimaryCtxRelease, 11000);
  GPUBENCH_CALL(CtxSetCurrent, 4000);
  GPUBENCH_CALL(CtxEnablePeerAccess, 4000);
  GPUBENCH_CALL(MemGetInfo, 3020);
  GPUBENCH_CALL(MemAlloc, 3020);
  GPUBENCH_CALL(MemFree, 3020);
  GPUBENCH_CALL(MemHostAlloc, 2020);
  GPUBENCH_CALL(MemHostGetDevicePointer, 3020);
  GPUBENCH_CALL(MemFreeHost, 2000);
  GPUBENCH_CALL(MemcpyAsync, 4000);
  GPUBENCH_CALL(MemcpyHtoDAsync, 3020);
  GPUBENCH_CALL(MemcpyDtoHAsync, 3020);
  GPUBENCH_CALL(MemsetD8Async, 3020);
  GPUBENCH_CALL(StreamCreate, 2000);
  GPUBENCH_CALL(StreamDestroy, 4000);
  GPUBENCH_CALL(StreamSynchronize, 2000);
  GPUBENCH_CALL(StreamBeginCapture, 10010);
  GPUBENCH_CALL(StreamEndCapture, 10000);
  GPUBENCH_CALL(GraphInstantiateWithFlags, 11040);
  GPUBENCH_CALL(GraphUpload, 11010);
  GPUBENCH_CALL(GraphLaunch, 10000);
  GPUBENCH_CALL(GraphDestroy, 10000);
  GPUBENCH_CALL(GraphExecDestroy, 10000);
  GPUBENCH_CALL(EventCreate, 2000);
  GPUBENCH_CALL(EventDestroy, 4000);
  GPUBENCH_CALL(EventRecord, 2000);
  GPUBENCH_CALL(EventElapsedTime, 2000);
  GPUBENCH_CALL(ModuleLoadData, 2000);
  GPUBENCH_CALL(ModuleUnload, 2000);
  GPUBENCH_CALL(ModuleGetFunction, 2000);
  GPUBENCH_CALL(LaunchKernel, 4000);
  // NOLINTEND(readability-identifier-naming)
#undef GPUBENCH_CALL

 private:
  template <typename Pointer>
  Pointer find(const char* name, int version) const {
    return reinterpret_cast<Pointer>(find_address(name, version));
  }
  void* find_address(const char* name, int version) const;
};

const Driver& driver();

}  // namespace gpubench::cuda
