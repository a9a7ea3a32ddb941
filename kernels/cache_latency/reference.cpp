#include "kernels/cache_latency/reference.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "core/errors.h"
#include "core/parallel.h"
#include "device/buffer.h"

namespace gpubench::cache_latency {

Ring make_ring(const Params& params, const void* base) {
  const auto stride = static_cast<std::uint64_t>(params.integer("stride"));
  const std::uint64_t nodes = static_cast<std::uint64_t>(params.integer("bytes")) / stride;
  return {.base = std::bit_cast<std::uintptr_t>(base),
          .stride = stride,
          .nodes = nodes,
          .shuffled_bits =
              params.is("order", "random") ? static_cast<unsigned>(std::bit_width(nodes - 1)) : 0};
}

void link_on_host(const Ring& ring, std::span<std::byte> bytes) {
  // The pages belong near this thread, and a small ring in no other core's cache.
  touch_pages(bytes);
  constexpr std::size_t kNodesInChunk = 1U << 18U;
  for_each_chunk(ring.nodes, kNodesInChunk, [&](std::uint64_t begin, std::uint64_t end) {
    std::uint64_t offset = ring.offset_at(begin);
    for (std::uint64_t step = begin + 1; step <= end; ++step) {
      const std::uint64_t next = ring.offset_at(ring.wrap(step));
      const std::uint64_t link = ring.base + next;
      std::memcpy(&bytes[offset], &link, sizeof(link));
      offset = next;
    }
  });
}

Cursor Itinerary::starting_cursor() const {
  return {.address = ring_.address_at(step_), .launches = launches_, .trail = kPoisonedTrail};
}

void Itinerary::count_launch() {
  previous_step_ = step_;
  step_ = (step_ + loads_) % ring_.nodes;
  ++launches_;
}

void Itinerary::check(const Cursor& found) const {
  const auto fail = [](const std::string& why) { throw CaseFailure(Failure::wrong_result, why); };
  if (found.launches != launches_) {
    fail(fmt::format("{} of {} launches ran", found.launches, launches_));
  }
  if (found.trail == kPoisonedTrail) fail("no launch has left a result");
  if (found.address != ring_.address_at(step_)) {
    fail(fmt::format("after {} launches of {} loads, the chase is at byte {} of the ring, not {}",
                     launches_, loads_, static_cast<std::int64_t>(found.address - ring_.base),
                     ring_.offset_at(step_)));
  }
  std::uint64_t trail = found.address;
  for (std::uint64_t done = kLoadsPerLeg; done <= loads_; done += kLoadsPerLeg) {
    trail += ring_.address_at((previous_step_ + done) % ring_.nodes);
  }
  if (found.trail != trail) {
    fail(fmt::format("the chase ended at the right node, but not by way of {} loads", loads_));
  }
}

}  // namespace gpubench::cache_latency
