#include "kernels/memset/cpu_kernel.h"

#include <cstring>

#include "kernels/common/cache_lines.h"
#include "kernels/common/first_touch.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/memset/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::memset_workload::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void fill_vectors(std::uint8_t* to, std::uint8_t value, std::size_t bytes, bool around_cache) {
  const hn::CappedTag<std::uint64_t, kLineBytes / 8> tag;
  const std::size_t step = hn::Lanes(tag) * 8;
  const auto vector = hn::Set(tag, value * std::uint64_t{0x0101010101010101});
  const auto word = [to](std::size_t at) { return reinterpret_cast<std::uint64_t*>(to + at); };
  const auto [begin, end] = whole_lines(to, bytes);
  std::memset(to, value, begin);
  if (around_cache) {
    for (std::size_t at = begin; at < end; at += step) hn::Stream(vector, tag, word(at));
    hwy::FlushStream();
  } else {
    for (std::size_t at = begin; at < end; at += step) hn::Store(vector, tag, word(at));
  }
  std::memset(to + end, value, bytes - end);
}

}  // namespace
}  // namespace gpubench::memset_workload::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::memset_workload {

HWY_EXPORT(fill_vectors);

void fill_on_cpu(const FillArgs& args, int threads, CpuFill how) {
  run_on_shares(args.to, args.bytes, threads, [&](std::size_t at, std::size_t bytes) {
    if (how == CpuFill::library) {
      std::memset(args.to + at, args.value, bytes);
    } else {
      const bool around_cache = how == CpuFill::streaming;
      HWY_DYNAMIC_DISPATCH(fill_vectors)(args.to + at, args.value, bytes, around_cache);
    }
  });
}

}  // namespace gpubench::memset_workload
#endif
