// The three phases of a batch, on a GPU or on the CPU.
#pragma once

#include <bit>
#include <memory>

#include "core/enum_names.h"
#include "device/device.h"
#include "device/threads.h"
#include "kernels/cache_lookup/args.h"

namespace gpubench {

template <>
inline constexpr auto kEnumNames<cache_lookup::Format> =
    names("fp32", "fp16", "fp8", "int8", "int4", "int2");
template <>
inline constexpr auto kEnumNames<cache_lookup::Pooling> =
    names("sum", "weighted_sum", "mean", "none");
template <>
inline constexpr auto kEnumNames<cache_lookup::Policy> = names("lru", "lfu");

namespace cache_lookup {

// The CPU's vectors may read this far past the last row.
inline constexpr std::size_t kSlackBytes = 64;

class Engine {
 public:
  virtual ~Engine() = default;
  // Finds the distinct keys, and inserts those that miss.
  virtual void populate(const CacheArgs& args) = 0;
  virtual void locate(const CacheArgs& args) = 0;
  virtual void pool(const CacheArgs& args) = 0;
};

// Enough for the numbers below that.
inline unsigned bits_below(std::int64_t count) {
  return static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

std::unique_ptr<Engine> make_simt_engine(const Geometry& geometry, int most_positions,
                                         Device& device, Stream& stream);
std::unique_ptr<Engine> make_cpu_engine(const Geometry& geometry, int threads);

// One thread's memory for pool_share.
struct PoolScratch {
  std::vector<const std::uint8_t*> rows;
  std::vector<std::uint8_t> zero_row;
};

// For the CPU engine: these have the widest vectors that the processor has.
void pool_share(const CacheArgs& args, PoolScratch& scratch, TeamMember member);

}  // namespace cache_lookup
}  // namespace gpubench
