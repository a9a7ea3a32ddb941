// Which copies a case of memcpy makes, between which memories, and who issues them.
#pragma once

#include <optional>
#include <vector>

#include "workload/workload.h"

namespace gpubench::memcpy_workload {

struct End {
  int gpu = 0;
  bool on_host = false;  // Then it is host memory near that GPU.

  bool operator==(const End&) const = default;
};

struct Flow {
  End from;
  End to;
  int issuer = 0;

  bool operator==(const Flow&) const = default;
};

// As Workload::place. Settles `timed`, `src` and `dst`.
int place_route(Params& params, const DeviceInfo& selected);
// Part of Workload::resolve. Lists a pattern's GPUs as `gpus`, and drops the ends that say nothing.
void resolve_route(Params& params, const DeviceInfo& device);

// The rest take resolved parameters. With `timed: one`, the first flow is the one that is timed.
std::vector<Flow> flows_of(const Params& params, const DeviceInfo& device);
std::optional<Note> route_obstacle(const Params& params, const DeviceInfo& device);
// Says so if a pattern had to leave GPUs out.
std::optional<Note> route_warning(const Params& params, const DeviceInfo& device);

}  // namespace gpubench::memcpy_workload
