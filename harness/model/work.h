// What one launch does, how it may be timed, and what its check counted.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/enum_names.h"

namespace gpubench {

enum class ByteConvention : std::uint8_t { payload, read_write, bus };

template <>
inline constexpr auto kEnumNames<ByteConvention> = names("payload", "read_write", "bus");

// What one launch does.
struct Work {
  double payload_bytes = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  double bus_bytes = 0;  // Of a collective: what the best algorithm sends over one GPU's links.
  double flop_count = 0;
  double loads = 0;  // Each of which waits for the one before, so that their time is a latency.
  double steps = 0;  // Of a recurrence.
  // Transfers that run at once, and how many of them the bytes above cover.
  int flows = 1;
  int counted_flows = 1;
  ByteConvention convention = ByteConvention::read_write;
  // The ceiling on bytes read plus written, if one is known.
  std::optional<double> peak_bytes_per_s;
  std::optional<double> peak_flop_per_s;  // Likewise, for work that arithmetic bounds.
  // Where those two ceilings meet. Only a user's kernel has it, and only if both are known.
  std::optional<double> ridge_flop_per_byte;
  bool by_vendor_library = false;  // Other implementations' speed-ups are over this.

  [[nodiscard]] double counted_bytes() const {
    if (convention == ByteConvention::bus) return bus_bytes;
    return convention == ByteConvention::payload ? payload_bytes : read_bytes + written_bytes;
  }
};

// How launches may be timed.
struct Traits {
  // Queueing it waits for the device, so it would deadlock behind a stream blocker.
  bool blocks_host = false;
  bool host_timed = false;  // The host's wait is what is measured, so timer `auto` is the host's.
  bool batchable = true;    // False if a launch uses up the state that `reset` establishes.
  bool capturable = true;   // Every launch is the same, so a graph may replay one.
  std::int64_t operations = 1;  // Kernels and copies that one launch queues.
  int uneven_cycle = 1;       // If launches differ in their work, `Work` is the mean of this many.
  bool reaches_host = false;  // On a GPU, its speed depends on the link to host memory.
  bool reaches_peer = false;  // Its data crosses the link to another GPU.
  bool within_host = false;   // It touches only host memory, even if the device is a GPU.
  bool by_driver = false;     // A call of the driver or the C library does it, and not our kernel.
  bool foreign = false;  // It is a user's function, which may not use the stream that it is given.
  bool slow_to_call = false;    // It is Python, so a long call is no sign of work elsewhere.
  bool has_background = false;  // Its other streams carry traffic that is not to be timed.
  bool power_bound = false;     // It may lower the clock, so the clock and the energy are measured.
  bool on_matrix_units = false;
};

using Counters = std::map<std::string, double>;

}  // namespace gpubench
