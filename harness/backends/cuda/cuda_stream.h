#pragma once

#include <memory>
#include <type_traits>

#include "backends/cuda/driver.h"
#include "device/device.h"

namespace gpubench::cuda {

// Owns a driver object. Destroying one fails after a fault, which has been reported by then.
template <typename Pointer, auto kDestroy>
struct Destroy {
  void operator()(Pointer object) const { (driver().*kDestroy).attempt(object); }
};
template <typename Pointer, auto kDestroy>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Destroy<Pointer, kDestroy>>;

// A device and its primary context, which vendor libraries use too.
class ContextOwner : public Device {
 public:
  explicit ContextOwner(const DeviceInfo& info);
  ~ContextOwner() override;

  [[nodiscard]] CUcontext context() const { return context_; }
  // The driver applies most calls to the thread's current context.
  void activate() const { driver().CtxSetCurrent(context_); }

 private:
  CUdevice handle_{};
  CUcontext context_ = nullptr;
};

std::shared_ptr<Stream> make_cuda_stream(const ContextOwner& device);

inline CUdeviceptr to_driver(const std::byte* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace gpubench::cuda
