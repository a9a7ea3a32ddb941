// Makes runs on one host take turns at a device, since they would spoil each other's times.
#pragma once

#include <vector>

#include "core/descriptor.h"
#include "model/results.h"
#include "run/launcher.h"
#include "run/observer.h"

namespace gpubench {

inline constexpr double kDefaultLockTimeout = 600;

class DeviceLocks {
 public:
  // Waits for the plan's devices and the peers that its cases use. Throws CouldNotTell after
  // `timeout` seconds, or Interrupted.
  DeviceLocks(const Results& planned, const Machine& machine, double timeout, Observer& observer);

 private:
  std::vector<Descriptor> held_;  // The kernel releases them however this process ends.
};

// Records that the rank has taken this GPU as its own. Throws CouldNotTell if another rank of the
// same launch has done so, even one that has ended.
void claim_gpu(const Rank& rank, const DeviceInfo& gpu, Observer& observer);

}  // namespace gpubench
