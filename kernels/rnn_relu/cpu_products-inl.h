// The CPU kernel's innermost loop. Highway includes this once for each
// instruction set, and toggles the guard between them.
#if defined(GPUBENCH_RNN_CPU_PRODUCTS) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUBENCH_RNN_CPU_PRODUCTS
#undef GPUBENCH_RNN_CPU_PRODUCTS
#else
#define GPUBENCH_RNN_CPU_PRODUCTS
#endif

#include <hwy/highway.h>

#include <bit>
#include <utility>

#include "kernels/common/cpu_vectors-inl.h"
#include "kernels/rnn_relu/cpu_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::rnn_relu::HWY_NAMESPACE {

using namespace vectors::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

// Sums that stay in registers: 16 of 32, or 8 of 16.
inline constexpr int kSums = kHas32Registers ? 16 : 8;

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

// The total of the sums at kFirst, kFirst + kEvery and so on.
template <std::size_t kFirst, std::size_t kEvery, typename... Rest>
HWY_INLINE Vector total_of(Vector sum, Rest... rest) {
  if constexpr (kFirst > 0) {
    return total_of<kFirst - 1, kEvery>(rest...);
  } else if constexpr (sizeof...(rest) >= kEvery) {
    return hn::Add(sum, total_of<kEvery - 1, kEvery>(rest...));
  } else {
    return sum;
  }
}

// Two vectors of columns. The sums are parameters because Arm's scalable vectors cannot form an
// array. Sum i is of side i % 2 of row i / 2 % kRows; where rows are few, several sums take turns
// at the words, so that none waits for its own last result.
template <typename Math, int kRows, std::size_t... kIndex, typename... Sums>
HWY_INLINE void multiply_columns(const Product<typename Math::Weight>& product, std::int64_t column,
                                 Prefetcher& prefetcher, std::index_sequence<kIndex...> /*indices*/,
                                 Sums... sums) {
  constexpr int kTurns = sizeof...(Sums) / 2 / kRows;
  // Given more words at once, the compiler bunches their prefetches and shuffles the sums about.
  constexpr int kUnrolled =
      HWY_TARGET == HWY_AVX3 ? std::min<int>(kLineWords, 2 * kTurns * kTurns) : kTurns;
  const float* x = product.band;
  const auto* weights = product.panel + column;
  Prefetcher ahead = prefetcher;
  for (std::int64_t line = 0; line < product.lines; ++line, x += kBandRows * kLineWords) {
#pragma GCC unroll 1
    for (const float* first = x; first < x + kLineWords; first += kUnrolled) {
#pragma GCC unroll 16
      for (int word = 0; word < kUnrolled; word += kTurns, weights += kTurns * kPanel) {
        ((sums = Math::add_products(
              hn::Set(kFloats,
                      first[(kIndex / 2 % kRows * kLineWords) + word + (kIndex / 2 / kRows)]),
              load_wide(weights + (kIndex / 2 / kRows * kPanel) + (kIndex % 2 * lanes())), sums)),
         ...);
        ahead.advance();
      }
    }
  }
  prefetcher = ahead;
  const float* addend = product.addend + column;
  const std::int64_t stride = product.addend_stride;
  float* to = product.sums + column;
  const auto place = [&](std::size_t index, std::int64_t row_stride) {
    return (index / 2 % kRows * row_stride) + (index % 2 * lanes());
  };
  ((kIndex < 2 * kRows ? hn::StoreU(hn::Add(total_of<kIndex, 2 * kRows>(sums...),
                                            hn::LoadU(kFloats, addend + place(kIndex, stride))),
                                    kFloats, to + place(kIndex, kPanel))
                       : void()),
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

}  // namespace gpubench::rnn_relu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
