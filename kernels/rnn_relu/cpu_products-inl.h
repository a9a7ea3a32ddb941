// The CPU kernel's arithmetic and its innermost loop. Highway includes this once for each
// instruction set, and toggles the guard between them.
#if defined(GPUBENCH_RNN_CPU_PRODUCTS) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUBENCH_RNN_CPU_PRODUCTS
#undef GPUBENCH_RNN_CPU_PRODUCTS
#else
#define GPUBENCH_RNN_CPU_PRODUCTS
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/rnn_relu/cpu_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::rnn_relu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kLineWords>;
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
    std::array<float, kLineWords> wide{};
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

// Sums that stay in registers: 16 of 32, or 8 of 16.
inline constexpr int kSums = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 16 : 8;

// Some rows of a band times one panel.
template <typename Weight>
struct Product {
  const float* band;
  const Weight* panel;
  std::int64_t lines;
  const float* addend;  // [rows][kPanel], or one row for all if its stride is zero.
  std::int64_t addend_stride;
  float* sums;  // [rows][kPanel]
};

// Asks for the next panel a little at a time, while this one is in use.
struct Prefetcher {
  const char* next;
  std::int64_t stride;

  HWY_INLINE void advance() {
    __builtin_prefetch(next, 0, 2);
    next += stride;
  }
};

// Two vectors of columns. The sums are parameters because Arm's scalable vectors cannot form an
// array. Sum i is of side i % 2 of row i / 2 % kRows; where rows are few, several sums take turns
// at the words, so that none waits for its own last result.
template <typename Math, int kRows, std::size_t... kIndex, typename... Sums>
HWY_INLINE void multiply_columns(const Product<typename Math::Weight>& product, std::int64_t column,
                                 Prefetcher& prefetcher, std::index_sequence<kIndex...> /*indices*/,
                                 Sums... sums) {
  constexpr int kTurns = sizeof...(Sums) / 2 / kRows;
  const float* x = product.band;
  const auto* weights = product.panel + column;
  Prefetcher ahead = prefetcher;
  for (std::int64_t line = 0; line < product.lines; ++line, x += kBandRows * kLineWords) {
#if HWY_TARGET == HWY_AVX3
#pragma GCC unroll 16
#endif
    for (int word = 0; word < kLineWords; word += kTurns, weights += kTurns * kPanel) {
      ((sums = Math::add_products(
            hn::Set(kFloats, x[(kIndex / 2 % kRows * kLineWords) + word + (kIndex / 2 / kRows)]),
            load_wide(weights + (kIndex / 2 / kRows * kPanel) + (kIndex % 2 * lanes())), sums)),
       ...);
      ahead.advance();
    }
  }
  prefetcher = ahead;
  const float* addend = product.addend + column;
  const std::int64_t stride = product.addend_stride;
  float* to = product.sums + column;
  const auto place = [&](std::size_t index, std::int64_t row_stride) {
    return (index / 2 % kRows * row_stride) + (index % 2 * lanes());
  };
  (hn::StoreU(hn::Add(sums, hn::LoadU(kFloats, kIndex < 2 * kRows ? addend + place(kIndex, stride)
                                                                  : to + place(kIndex, kPanel))),
              kFloats, to + place(kIndex, kPanel)),
   ...);
}

template <typename Math, int kRows, std::size_t... kIndex>
HWY_NOINLINE void multiply_rows(const Product<typename Math::Weight>& product,
                                Prefetcher& prefetcher, std::index_sequence<kIndex...> indices) {
  for (std::int64_t column = 0; column < kPanel; column += 2 * lanes()) {
    multiply_columns<Math, kRows>(product, column, prefetcher, indices,
                                  (void(kIndex), hn::Zero(kFloats))...);
  }
}

template <typename Math>
HWY_INLINE void multiply(Product<typename Math::Weight> product, std::int64_t rows,
                         Prefetcher& prefetcher) {
  constexpr int kMostRows = kSums / 2;
  constexpr auto kAll = std::make_index_sequence<kSums>();
  while (rows > 0) {
    const std::int64_t taken =
        std::bit_floor<std::uint64_t>(std::min<std::int64_t>(rows, kMostRows));
    if (taken == kMostRows) {
      multiply_rows<Math, kMostRows>(product, prefetcher, kAll);
    } else if (taken == 4) {
      multiply_rows<Math, 4>(product, prefetcher, kAll);
    } else if (taken == 2) {
      multiply_rows<Math, 2>(product, prefetcher, std::make_index_sequence<8>());
    } else {
      multiply_rows<Math, 1>(product, prefetcher, std::make_index_sequence<8>());
    }
    rows -= taken;
    product.band += taken * kLineWords;
    product.addend += taken * product.addend_stride;
    product.sums += taken * kPanel;
  }
}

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

}  // namespace gpubench::rnn_relu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
