#include "kernels/gemm/cpu_kernel.h"

#include <algorithm>
#include <cstring>
#include <utility>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/highway.h>

#include "kernels/gemm/cpu_packing-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::gemm::HWY_NAMESPACE {
namespace {

template <typename Number>
struct Plain {
  using Word = Number;
  template <typename V>
  static HWY_INLINE V add_products(V x, V y, V sums) {
    if constexpr (std::is_integral_v<Word>) {
      return hn::Add(hn::Mul(x, y), sums);
    } else {
      return hn::MulAdd(x, y, sums);
    }
  }
};

#if GPUBENCH_BF16_DOT
struct Paired : Bf16Dot {
  using Word = float;
};
#endif

// A panel is so many vectors high, so that its sums with a band fill three quarters of the
// registers. It must also be as high as the squares that are transposed.
constexpr std::size_t kPanelVectors = kHas32Registers || HWY_TARGET == HWY_SCALAR ? 4 : 2;

template <typename Word>
using Words = hn::CappedTag<Word, kMostPanelRows / kPanelVectors / (sizeof(Word) / 4)>;

template <typename Word>
HWY_INLINE std::int64_t panel_rows() {
  return static_cast<std::int64_t>(kPanelVectors * hn::Lanes(Words<Word>()));
}

template <typename Word>
struct Step {
  const Word* panel;
  const Word* band;
  std::int64_t words;
  Word* sums;  // [column][row of the panel]
  bool is_first;
};

// The sums are parameters because Arm's scalable vectors cannot form an array.
template <typename Math, std::size_t... kIndex, typename... Sums>
HWY_INLINE void add_to_sums(const Step<typename Math::Word>& step,
                            std::index_sequence<kIndex...> /*indices*/, Sums... sums) {
  const Words<typename Math::Word> tag;
  const std::size_t width = hn::Lanes(tag);
  const auto* panel = step.panel;
  const auto* const end = step.band + step.words;
  for (const auto* band = step.band; band < end; ++band, panel += kPanelVectors * width) {
    ((sums = Math::add_products(hn::Set(tag, band[kIndex / kPanelVectors * kBlockWords]),
                                hn::Load(tag, panel + (kIndex % kPanelVectors * width)), sums)),
     ...);
  }
  auto* const to = step.sums;
  if (!step.is_first) ((sums = hn::Add(sums, hn::Load(tag, to + (kIndex * width)))), ...);
  (hn::Store(sums, tag, to + (kIndex * width)), ...);
}

template <typename Math, std::size_t... kIndex>
HWY_NOINLINE void multiply_step(const Step<typename Math::Word>& step,
                                std::index_sequence<kIndex...> indices) {
  add_to_sums<Math>(step, indices, (void(kIndex), hn::Zero(Words<typename Math::Word>()))...);
}

// One thread's part in packing both factors.
template <typename Packer>
class Packing {
 public:
  using Word = typename Packer::Word;

  Packing(const CpuProduct& product, Packer packer, std::byte* own)
      : product_(product),
        problem_(product.problem),
        packer_(packer),
        own_(reinterpret_cast<Word*>(own)) {}

  void run(TeamMember member) const {
    const std::int64_t height = panel_rows<Word>();
    const std::int64_t rows = round_up(problem_.m, height);
    const std::int64_t columns = round_up(problem_.n, kGroup);
    const std::int64_t blocks = ceil_div(problem_.k, kBlockDepth);
    for_each_group(member, blocks, rows, height, [&](std::int64_t block, std::int64_t row) {
      Word* const to =
          reinterpret_cast<Word*>(product_.packed_a) + (((block * rows) + row) * kBlockWords);
      const Part part = part_of(problem_.a, product_.operands.a, block, row, height);
      if (problem_.a.is_along) {
        copy_along(part, own_, kOwnStep);
        transpose(own_, kOwnStep, height, part.words, to, height);
      } else {
        copy_across(part, to);
      }
    });
    for_each_group(member, blocks, columns, kGroup, [&](std::int64_t block, std::int64_t column) {
      Word* const to =
          reinterpret_cast<Word*>(product_.packed_b) + (((block * columns) + column) * kBlockWords);
      const Part part = part_of(problem_.b, product_.operands.b, block, column, kGroup);
      if (problem_.b.is_along) {
        copy_along(part, to, kBlockWords);
      } else {
        copy_across(part, own_);
        transpose(own_, kGroup, part.words, kGroup, to, kBlockWords);
      }
    });
  }

  static constexpr std::int64_t kGroup =
      8 * kBandColumns;  // Of B's lines, which are packed at once.

 private:
  using Element = typename Packer::Element;
  static constexpr std::int64_t kBlockDepth = kBlockWords * Packer::kInWord;
  static constexpr std::int64_t kOwnStep = kBlockWords + 16;  // Off the cache's own period.

  // One block of some lines. Those past `lines` are zeros.
  struct Part {
    const Element* first;
    std::int64_t leading;
    std::int64_t lines;
    std::int64_t padded_lines;
    std::int64_t depth;
    std::int64_t words;
  };

  template <typename Pack>
  static void for_each_group(TeamMember member, std::int64_t blocks, std::int64_t lines,
                             std::int64_t group, const Pack& pack) {
    const std::int64_t groups = lines / group;
    const auto [first, end] = member.share(blocks * groups);
    for (auto i = static_cast<std::int64_t>(first); std::cmp_less(i, end); ++i)
      pack(i / groups, i % groups * group);
  }

  static Part part_of(const Factor& factor, const std::byte* data, std::int64_t block,
                      std::int64_t line, std::int64_t group) {
    const std::int64_t depth = std::min(kBlockDepth, factor.depth - (block * kBlockDepth));
    return {reinterpret_cast<const Element*>(data) + factor.at(0, line, block * kBlockDepth),
            factor.leading,
            std::min(group, factor.lines - line),
            group,
            depth,
            ceil_div(depth, Packer::kInWord)};
  }

  // As [line][word].
  void copy_along(const Part& part, Word* to, std::int64_t step) const {
    for (std::int64_t line = 0; line < part.lines; ++line)
      packer_.along(part.first + (line * part.leading), part.depth, to + (line * step));
    std::fill(to + (part.lines * step), to + (part.padded_lines * step), Word{0});
  }

  // As [word][line].
  void copy_across(const Part& part, Word* to) const {
    for (std::int64_t k = 0; k < part.depth; k += Packer::kInWord, to += part.padded_lines) {
      packer_.across(part.first + (k * part.leading), k + 1 < part.depth ? part.leading : 0,
                     part.lines, to);
      std::fill(to + part.lines, to + part.padded_lines, Word{0});
    }
  }

  const CpuProduct& product_;
  const Problem& problem_;
  Packer packer_;
  Word* own_;
};

// d = alpha sums + beta c, for part of one column. `sums` has room for whole vectors.
template <typename Out, typename Word>
HWY_INLINE void finish_run(const Problem& problem, const Word* sums, std::int64_t count,
                           const Out* c, Out* d) {
  const auto alpha = static_cast<Word>(problem.alpha);
  const auto beta = static_cast<Word>(problem.beta);
  if constexpr (std::is_same_v<Word, float>) {
    const auto finish = [&](const float* from, const Out* addends, Out* to) HWY_ATTR {
      Vector values = hn::Mul(hn::LoadU(kFloats, from), hn::Set(kFloats, alpha));
      if (beta != 0) values = hn::MulAdd(load_wide(addends), hn::Set(kFloats, beta), values);
      store_narrow(values, to);
    };
    std::int64_t i = 0;
    for (; i + lanes() <= count; i += lanes()) finish(sums + i, c + i, d + i);
    if (i == count) return;
    std::array<Out, kMostLanes> last{};
    if (beta != 0) std::copy(c + i, c + count, last.begin());
    finish(sums + i, last.data(), last.data());
    std::copy_n(last.begin(), count - i, d + i);
  } else {
    for (std::int64_t i = 0; i < count; ++i)
      d[i] = (alpha * sums[i]) + (beta != 0 ? beta * c[i] : 0);
  }
}

// One thread's part in multiplying the packed factors.
template <typename Math>
class Multiplying {
 public:
  using Word = typename Math::Word;

  Multiplying(const CpuProduct& product, std::int64_t packed_columns, std::byte* own)
      : product_(product),
        problem_(product.problem),
        height_(panel_rows<Word>()),
        packed_rows_(round_up(problem_.m, height_)),
        packed_columns_(packed_columns),
        words_(ceil_div<std::int64_t>(problem_.k, product.is_paired ? 2 : 1)),
        sums_(reinterpret_cast<Word*>(own)) {}

  // Tiles are handed out as threads come free, since one may be slowed by a neighbour.
  void run(TeamMember member) const {
    const std::int64_t down = ceil_div(problem_.m, kTileRows);
    const auto wanted = static_cast<std::int64_t>(member.size == 1 ? 1 : 4 * member.size);
    const std::int64_t across =
        std::max(ceil_div(problem_.n, kTileColumns), ceil_div(wanted, down));
    const std::int64_t width = round_up(ceil_div(problem_.n, across), kBandColumns);
    const std::int64_t tiles = down * ceil_div(problem_.n, width);
    for (std::int64_t tile = 0; (tile = product_.next_tile++) < tiles;) {
      const std::int64_t row = tile % down * kTileRows;
      const std::int64_t column = tile / down * width;
      for (std::int64_t block = 0; block * kBlockWords < words_; ++block) {
        multiply_block(block, row, std::min(row + kTileRows, problem_.m), column,
                       std::min(column + width, problem_.n));
      }
    }
  }

 private:
  static HWY_INLINE void prefetch(const Word*& from, std::int64_t words) {
    constexpr std::int64_t kInLine = 64 / sizeof(Word);
    for (const Word* const end = from + words; from < end; from += kInLine)
      __builtin_prefetch(from, 0, 2);
  }

  void multiply_block(std::int64_t block, std::int64_t top, std::int64_t bottom, std::int64_t left,
                      std::int64_t right) const {
    const Word* const a =
        reinterpret_cast<const Word*>(product_.packed_a) + (block * packed_rows_ * kBlockWords);
    const Word* const b =
        reinterpret_cast<const Word*>(product_.packed_b) + (block * packed_columns_ * kBlockWords);
    const bool is_last = (block + 1) * kBlockWords >= words_;
    Step<Word> step{.words = std::min(kBlockWords, words_ - (block * kBlockWords)),
                    .sums = sums_,
                    .is_first = block == 0};
    // Each step asks for its share of the next band, and of the next block of A.
    const std::int64_t band_share = kBandColumns * kBlockWords / ceil_div(bottom - top, height_);
    const std::int64_t block_share =
        is_last ? 0
                : height_ * kBlockWords /
                      std::max<std::int64_t>(16, ceil_div(right - left, kBandColumns));
    const Word* next_block = a + (((is_last ? 0 : packed_rows_) + top) * kBlockWords);
    for (std::int64_t column = left; column < right; column += kBandColumns) {
      step.band = b + (column * kBlockWords);
      const Word* next_band = step.band + (kBandColumns * kBlockWords);
      for (std::int64_t row = top; row < bottom; row += height_) {
        step.panel = a + (row * kBlockWords);
        prefetch(next_band, band_share);
        prefetch(next_block, block_share);
        multiply_step<Math>(step, std::make_index_sequence<kPanelVectors * kBandColumns>());
        if (is_last) finish(step.sums, row, column);
        if (!is_last || !step.is_first) step.sums += height_ * kBandColumns;
      }
    }
  }

  void finish(const Word* sums, std::int64_t row, std::int64_t column) const {
    if constexpr (std::is_same_v<Word, float>) {
      if (problem_.out_dtype == Dtype::fp16) {
        finish_as<hwy::float16_t>(sums, row, column);
        return;
      }
      if (problem_.out_dtype == Dtype::bf16) {
        finish_as<hwy::bfloat16_t>(sums, row, column);
        return;
      }
    }
    finish_as<Word>(sums, row, column);
  }

  template <typename Out>
  void finish_as(const Word* sums, std::int64_t row, std::int64_t first) const {
    for (std::int64_t column = first; column < std::min(first + kBandColumns, problem_.n);
         ++column, sums += height_) {
      const std::int64_t at = problem_.output_at(0, row, column);
      finish_run(problem_, sums, std::min(height_, problem_.m - row),
                 reinterpret_cast<const Out*>(product_.operands.c) + at,
                 reinterpret_cast<Out*>(product_.operands.d) + at);
    }
  }

  const CpuProduct& product_;
  Problem problem_;  // A copy, which no store can seem to change.
  std::int64_t height_;
  std::int64_t packed_rows_;
  std::int64_t packed_columns_;
  std::int64_t words_;
  Word* sums_;
};

template <typename Packer, typename Math = Plain<typename Packer::Word>>
void run_as(const CpuProduct& product, std::byte* own, TeamMember member, Packer packer = {}) {
  if (member.rank == 0) product.next_tile = 0;
  Packing<Packer>(product, packer, own).run(member);
  member.barrier();
  Multiplying<Math>(product, round_up(product.problem.n, Packing<Packer>::kGroup), own).run(member);
  member.barrier();
}

void run_product_vectorized(const CpuProduct& product, std::byte* own, TeamMember member) {
#if GPUBENCH_BF16_DOT
  if (product.is_paired) {
    run_as<Bf16Pairing, Paired>(product, own, member);
    return;
  }
#endif
  switch (product.problem.dtype) {
    case Dtype::fp64:
      run_as<Widening<double, double>>(product, own, member);
      break;
    case Dtype::fp32:
      run_as<Widening<float, float>>(product, own, member);
      break;
    case Dtype::fp16:
      run_as<Widening<float, hwy::float16_t>>(product, own, member);
      break;
    case Dtype::bf16:
      run_as<Widening<float, hwy::bfloat16_t>>(product, own, member);
      break;
    case Dtype::int8:
      run_as<Widening<std::int32_t, std::int8_t>>(product, own, member);
      break;
    default:
      run_as(product, own, member, Fp8Widening(product.problem.dtype));
  }
}

}  // namespace
}  // namespace gpubench::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::gemm {

HWY_EXPORT(run_product_vectorized);

void run_product(const CpuProduct& product, std::byte* own_memory, TeamMember member) {
  HWY_DYNAMIC_DISPATCH(run_product_vectorized)(product, own_memory, member);
}

}  // namespace gpubench::gemm
#endif
