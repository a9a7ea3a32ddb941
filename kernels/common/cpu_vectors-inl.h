// The CPU kernels' arithmetic. Highway includes this once for each instruction set, and toggles the
// guard between them.
#if defined(GPUBENCH_CPU_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUBENCH_CPU_VECTORS
#undef GPUBENCH_CPU_VECTORS
#else
#define GPUBENCH_CPU_VECTORS
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "core/dtype.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::vectors::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr std::size_t kMostLanes = 16;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;

HWY_INLINE std::int64_t lanes() { return static_cast<std::int64_t>(hn::Lanes(kFloats)); }

template <typename T>
HWY_INLINE Vector load_wide(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(kFloats, from);
  } else {
    return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<T, Floats>(), from));
  }
}

template <typename T>
HWY_INLINE void store_narrow(Vector values, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(values, kFloats, to);
  } else if constexpr (std::is_same_v<T, hwy::float16_t> &&
                       (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) != 0) {
    // Highway 1.0 truncates to fp16 where it has no instruction for it.
    std::array<float, kMostLanes> wide{};
    hn::StoreU(values, kFloats, wide.data());
    for (std::int64_t i = 0; i < lanes(); ++i) to[i] = std::bit_cast<T>(to_fp16(wide[i]));
  } else {
    if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
      // Highway 1.0 truncates to bf16, so round to nearest even first. A NaN might carry into zero.
      const hn::RebindToUnsigned<Floats> words;
      const auto bits = hn::BitCast(words, values);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
      const auto rounded =
          hn::And(hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7fff)), hn::Set(words, 0xffff0000));
      values = hn::IfThenElse(hn::Eq(values, values), hn::BitCast(kFloats, rounded), values);
    }
    const hn::Rebind<T, Floats> narrow;
    hn::StoreU(hn::DemoteTo(narrow, values), narrow, to);
  }
}

// Weights stay in their dtype, and are widened as they are loaded.
template <typename T>
struct Fma {
  using Element = T;
  using Weight = T;
  using Operand = float;

  static HWY_INLINE Vector add_products(Vector x, Vector weights, Vector sums) {
    return hn::MulAdd(x, weights, sums);
  }
  static HWY_INLINE void narrow(Vector values, T* to) { store_narrow(values, to); }
};

// Highway 1.0 does not have these instructions.
#undef GPUBENCH_BF16_DOT
#define GPUBENCH_BF16_DOT    \
  (HWY_TARGET == HWY_AVX3 || \
   (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128))
#if GPUBENCH_BF16_DOT
struct Bf16Dot {
  using Element = hwy::bfloat16_t;
  using Weight = float;  // The bits of a pair.
  using Operand = hwy::bfloat16_t;

  static HWY_INLINE Vector add_products(Vector x, Vector weights, Vector sums) {
#if HWY_TARGET == HWY_AVX3
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(weights.raw));
#elif HWY_TARGET == HWY_SVE
    asm(".arch_extension bf16\nbfdot %0.s, %1.h, %2.h" : "+w"(sums) : "w"(x), "w"(weights));
#else
    asm(".arch armv8.2-a+bf16\nbfdot %0.4s, %1.8h, %2.8h"
        : "+w"(sums.raw)
        : "w"(x.raw), "w"(weights.raw));
#endif
    return sums;
  }
  static HWY_INLINE void narrow(Vector values, Element* to) {
#if HWY_TARGET == HWY_AVX3
    __m256i rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(values.raw));
    std::memcpy(to, &rounded, sizeof(rounded));
#else
    store_narrow(values, to);
#endif
  }
};
#endif

inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

}  // namespace gpubench::vectors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
