// NCCL or RCCL, with all of a node's ranks in one thread. Calls that fail throw CaseFailure.
#pragma once

#include <span>

#include "device/device.h"
#include "kernels/collective/exchange.h"
#include "kernels/collective/nccl_abi.h"

namespace gpubench::collective {

inline VendorLibrary library_for(const DeviceInfo& device) {
  return device.backend == "hip" ? VendorLibrary::rccl : VendorLibrary::nccl;
}

struct RankBuffers {
  const std::byte* sent;
  std::byte* received;
  void* stream;
};

class Communicators {
 public:
  // Starting takes seconds, so a worker keeps them for all its cases on the same GPUs. `stream` is
  // the one that lasts while `device` is open.
  static Communicators& of(Device& device, Stream& stream, const std::vector<int>& gpus);

  // Queues it on every rank's stream.
  void enqueue(const Exchange& exchange, std::span<const RankBuffers> ranks) const;
  // For errors that the library found after a call had returned.
  void check_health() const;
  [[nodiscard]] int version() const;

  Communicators(const DeviceInfo& device, const std::vector<int>& gpus);

 private:
  template <typename Signature, typename... Args>
  void call(const VendorFunction<Signature>& function, Args... args) const {
    check(function(library_, args...), function.name);
  }
  void check(int status, const char* function) const;
  void enqueue_rank(const Exchange& exchange, const RankBuffers& rank,
                    nccl::Communicator own) const;

  const SharedLibrary& library_;
  nccl::Functions functions_;
  // They are never destroyed, which would wait for a rank that hangs. The worker's end frees them.
  std::vector<nccl::Communicator> ranks_;
};

}  // namespace gpubench::collective
