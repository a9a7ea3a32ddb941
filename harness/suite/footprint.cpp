#include "suite/footprint.h"

#include <fmt/format.h>

#include <cmath>

#include "core/units.h"
#include "workload/automatic_size.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

bool writes_much(const Work& work) {
  return work.written_bytes > 0 &&
         kTrafficOverCache * work.written_bytes >= work.read_bytes + work.written_bytes;
}

std::optional<Note> find_hits(const Case& item, const Needs& needs, const DeviceInfo& device) {
  constexpr double kClearOfCache = 2;
  // Whatever a cache holds, every byte of a peer copy has crossed the link.
  if (needs.traits.reaches_peer) return std::nullopt;
  const double footprint = needs.footprint_bytes;
  const auto cache = static_cast<double>(device.cache_bytes);
  const bool warm = item.measure.cache == CacheState::warm || item.measure.launches_per_sample > 1;
  if (footprint <= cache) {
    return Note{"fits_in_cache",
                fmt::format("the data fits in the {} of cache, so {}", format_bytes(cache),
                            warm ? "this is the cache's figure, and not the memory's"
                                 : "writes need not reach memory, and latency weighs more than "
                                   "bandwidth")};
  }
  if (!warm || footprint > kClearOfCache * cache) return std::nullopt;
  return Note{"partly_in_cache",
              fmt::format("much of the data can stay in the {} of cache, so this may be above the "
                          "memory's figure",
                          format_bytes(cache))};
}

// A cold sample starts with a clean cache, and may end with one that is full of its writes. A warm
// one also writes back what the one before it left.
std::optional<Note> find_unflushed_writes(const Case& item, const Needs& needs,
                                          const DeviceInfo& device) {
  if (item.measure.cache != CacheState::cold || !writes_much(needs.work)) return std::nullopt;
  // A user's kernel may touch its buffers in part, or many times.
  const double traffic = item.recipe ? needs.work.counted_bytes() : needs.footprint_bytes;
  const double cache = cache_to_outgrow(device);
  if (traffic * item.measure.launches_per_sample.value_or(1) > kTrafficOverCache * cache) {
    return std::nullopt;
  }
  return Note{
      "partly_in_cache",
      fmt::format("{:g}% or more of the traffic may be writes that are still in {} when a "
                  "sample ends, so this may be above the memory's figure",
                  100 / kTrafficOverCache,
                  device.cache_bytes > 0 ? fmt::format("the {} of cache", format_bytes(cache))
                                         : "a cache of unknown size")};
}

std::string remedy_for(const Case& item, const Needs& needs, const DeviceInfo& device) {
  constexpr double kEnoughToRead = 4;
  const bool writes = writes_much(needs.work);
  const Params::Entry* size = find_param(item, ParamRole::size);
  if (item.recipe || size == nullptr) {
    return fmt::format(
        "for the memory's bandwidth, use over {:g} times {}",
        writes ? kTrafficOverCache : kEnoughToRead,
        device.cache_bytes > 0 ? "the cache's size" : format_bytes(cache_to_outgrow(device)));
  }
  const double bytes = item.params.real(size->first);
  const double factor =
      writes ? std::floor(kTrafficOverCache * bytes / needs.footprint_bytes) + 1 : kEnoughToRead;
  const double cache = cache_to_outgrow(device);
  const double buffers = std::floor(needs.device_bytes / bytes);
  if (device.is_gpu && device.memory_bytes > 0 &&
      ((buffers * factor) + 1) * cache > static_cast<double>(device.memory_bytes)) {
    return "the device has too little memory for a size that avoids this";
  }
  const bool automatic = !item.requested.has(size->first) || item.requested.is(size->first, kAuto);
  return fmt::format(
      "{}for the memory's bandwidth, use '{}: {}'",
      automatic ? "the default size goes no higher on this device; " : "", size->first,
      device.cache_bytes > 0 ? fmt::format("{:g} x llc", factor)
                             : exact_bytes(static_cast<std::int64_t>(factor * cache)));
}

}  // namespace

void check_footprint(Case& item, const Needs& needs, const DeviceInfo& device) {
  if (needs.footprint_bytes == 0) return;
  std::optional<Note> note = find_hits(item, needs, device);
  if (!note) note = find_unflushed_writes(item, needs, device);
  if (!note) return;
  note->message += "; " + remedy_for(item, needs, device);
  item.warnings.push_back(*std::move(note));
}

}  // namespace gpubench
