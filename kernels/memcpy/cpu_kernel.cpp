#include "kernels/memcpy/cpu_kernel.h"

#include <cstring>

#include "kernels/common/first_touch.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/memcpy/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::memcpy_workload::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <bool kAroundCache>
[[gnu::flatten]] std::size_t copy_steps(std::uint8_t* to, const std::uint8_t* from,
                                        std::size_t bytes, CpuLoop loop) {
  const auto step = [to, from](std::size_t offset) HWY_ATTR {
    const hn::CappedTag<std::uint64_t, kLineBytes / 8> tag;
    for (std::size_t at = 0; at < kStepBytes; at += hn::Lanes(tag) * 8) {
      const auto vector =
          hn::LoadU(tag, reinterpret_cast<const std::uint64_t*>(from + offset + at));
      auto* const word = reinterpret_cast<std::uint64_t*>(to + offset + at);
      kAroundCache ? hn::Stream(vector, tag, word) : hn::Store(vector, tag, word);
    }
  };
  const std::size_t covered = for_each_step(loop, bytes, step, from);
  if constexpr (kAroundCache) hwy::FlushStream();
  return covered;
}

void copy_vectors(const CopyArgs& args, CpuLoop loop) {
  const auto bytes = static_cast<std::size_t>(args.bytes);
  const std::size_t head = whole_lines(args.to, bytes).first;
  std::memcpy(args.to, args.from, head);
  const auto steps = loop.around_cache ? copy_steps<true> : copy_steps<false>;
  const std::size_t done = head + steps(args.to + head, args.from + head, bytes - head, loop);
  std::memcpy(args.to + done, args.from + done, bytes - done);
}

}  // namespace
}  // namespace gpubench::memcpy_workload::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::memcpy_workload {

HWY_EXPORT(copy_vectors);

void copy_with_library(const CopyArgs& args, int threads) {
  run_on_shares(args.to, args.bytes, threads, [&](std::size_t at, std::size_t bytes) {
    std::memcpy(args.to + at, args.from + at, bytes);
  });
}

void copy_with_vectors(const CopyArgs& args, int threads, CpuLoop loop) {
  run_on_shares(args.to, args.bytes, threads, [&](std::size_t at, std::size_t bytes) {
    const CopyArgs share{args.to + at, args.from + at, static_cast<std::int64_t>(bytes)};
    HWY_DYNAMIC_DISPATCH(copy_vectors)(share, loop);
  });
}

}  // namespace gpubench::memcpy_workload
#endif
