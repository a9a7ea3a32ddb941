#include "kernels/common/cpu_arithmetic.h"

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"
#include "device/threads.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/common/cpu_arithmetic.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/highway.h>

#include "kernels/common/cpu_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::HWY_NAMESPACE {
namespace {

using namespace vectors::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

// Gives the FLOPs that it did. The compiler cannot know that `zero` is, and no sum changes.
template <typename Math, typename... Sums>
HWY_INLINE double multiply_in_vain(std::int64_t turns, volatile float& zero, Sums... sums) {
  const Vector x = hn::Set(kFloats, zero);
  for (std::int64_t turn = 0; turn < turns; ++turn)
    ((sums = Math::add_products(x, sums, sums)), ...);
  zero = (hn::GetLane(sums) * ...);
  constexpr std::size_t kPerLane = 2 * sizeof(float) / sizeof(typename Math::Operand);
  return static_cast<double>(turns * lanes() * sizeof...(Sums) * kPerLane);
}

template <typename Math, std::size_t... kIndex>
HWY_NOINLINE double multiply_in_vain(std::int64_t turns,
                                     std::index_sequence<kIndex...> /*indices*/) {
  volatile float zero = 0;
  return multiply_in_vain<Math>(turns, zero, hn::Set(kFloats, zero + kIndex)...);
}

bool target_has_bf16_dot() { return GPUBENCH_BF16_DOT; }

double keep_busy(std::int64_t turns, [[maybe_unused]] bool paired) {
  // With 16 registers, as many as there is room for.
  constexpr auto kChains = std::make_index_sequence<kHas32Registers ? 16 : 12>();
#if GPUBENCH_BF16_DOT
  if (paired) return multiply_in_vain<Bf16Dot>(turns, kChains);
#endif
  return multiply_in_vain<Fma<float>>(turns, kChains);
}

}  // namespace
}  // namespace gpubench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench {

HWY_EXPORT(target_has_bf16_dot);
HWY_EXPORT(keep_busy);

bool has_bf16_dot() {
#ifdef __x86_64__
  const bool in_processor = __builtin_cpu_supports("avx512bf16");
#elif defined(__aarch64__)
  const bool in_processor = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#else
  const bool in_processor = false;
#endif
  return in_processor && HWY_DYNAMIC_DISPATCH(target_has_bf16_dot)();
}

bool has_matrix_unit() {
#ifdef __x86_64__
  return __builtin_cpu_supports("amx-bf16");
#else
  return false;
#endif
}

double measure_multiply_adds(Dtype dtype, int threads) {
  constexpr std::int64_t kTurns =
      200'000;  // About half a millisecond, so that some burst is undisturbed.
  constexpr int kBursts = 12;
  const bool may_pair = dtype == Dtype::bf16 && has_bf16_dot();
  double best = 0;
  for (int burst = 0; burst < kBursts; ++burst) {
    double flops = 0;
    const Stopwatch clock;
    run_team(threads, [&](TeamMember member) {
      // On some processors the pairs are the slower.
      const double own = HWY_DYNAMIC_DISPATCH(keep_busy)(kTurns, may_pair && burst % 4 != 0);
      if (member.rank == 0) flops = own * threads;
    });
    best = std::max(best, flops / clock.seconds());
  }
  return best;
}

}  // namespace gpubench
#endif
