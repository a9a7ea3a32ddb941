#include "kernels/memcpy/cpu_kernel.h"

#include <cstring>

#include "device/threads.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/memcpy/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::copy::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void copy_vectors(const CopyArgs& args, bool around_cache) {
  const hn::CappedTag<std::uint64_t, 8> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto bytes = static_cast<std::size_t>(args.bytes);
  const std::size_t words = bytes / 8 / lanes * lanes;
  const auto* from = reinterpret_cast<const std::uint64_t*>(args.from);
  auto* to = reinterpret_cast<std::uint64_t*>(args.to);
  if (around_cache) {
    for (std::size_t i = 0; i < words; i += lanes) hn::Stream(hn::Load(tag, from + i), tag, to + i);
    hwy::FlushStream();
  } else {
    for (std::size_t i = 0; i < words; i += lanes) hn::Store(hn::Load(tag, from + i), tag, to + i);
  }
  std::memcpy(to + words, from + words, bytes - (words * 8));
}

}  // namespace
}  // namespace gpubench::copy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::copy {
namespace {

CopyArgs share_of(const CopyArgs& args, TeamMember member) {
  constexpr std::size_t kCacheLine = 64;
  const auto [begin, end] = member.share(static_cast<std::size_t>(args.bytes), kCacheLine);
  return {args.to + begin, args.from + begin, static_cast<std::int64_t>(end - begin)};
}

}  // namespace

HWY_EXPORT(copy_vectors);

void copy_with_library(const CopyArgs& args, int threads) {
  run_team(threads, [&](TeamMember member) {
    const CopyArgs part = share_of(args, member);
    std::memcpy(part.to, part.from, static_cast<std::size_t>(part.bytes));
  });
}

void copy_with_vectors(const CopyArgs& args, int threads, bool around_cache) {
  run_team(threads, [&](TeamMember member) {
    HWY_DYNAMIC_DISPATCH(copy_vectors)(share_of(args, member), around_cache);
  });
}

}  // namespace gpubench::copy
#endif
