// Where a chase must stand, worked out without reading the ring.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/cache_latency/args.h"
#include "model/params.h"

namespace gpubench::cache_latency {

// The `trail` of a cursor that no launch has written since.
inline constexpr std::uint64_t kPoisonedTrail = ~std::uint64_t{0};

// Of resolved parameters, for a ring that the chaser sees at `base`.
Ring make_ring(const Params& params, const void* base);
// Writes the links into the host's view of the ring.
void link_on_host(const Ring& ring, std::span<std::byte> bytes);

class Itinerary {
 public:
  Itinerary(const Ring& ring, std::uint64_t loads, std::uint64_t first_step = 0)
      : ring_(ring), loads_(loads), step_(first_step) {}

  [[nodiscard]] std::uint64_t step() const { return step_; }
  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] Cursor starting_cursor() const;
  void count_launch();
  // Throws CaseFailure.
  void check(const Cursor& found) const;

 private:
  Ring ring_;
  std::uint64_t loads_;
  std::uint64_t step_;
  std::uint64_t previous_step_ = 0;
  std::uint64_t launches_ = 0;
};

}  // namespace gpubench::cache_latency
