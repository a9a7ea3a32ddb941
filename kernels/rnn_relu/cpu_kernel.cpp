#include "kernels/rnn_relu/cpu_kernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rnn_relu/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// This must follow.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::rnn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Two vectors never exceed a panel.
using Floats = hn::CappedTag<float, kPanel / 2>;
constexpr Floats kFloats;

// Rows that share each load of weights. Four rows of two vectors keep eight sums in flight.
constexpr std::int64_t kBlockRows = 4;
using Block = std::array<std::array<float, kPanel>, kBlockRows>;

std::int64_t lanes() { return static_cast<std::int64_t>(hn::Lanes(kFloats)); }

template <typename T, typename Tag>
HWY_INLINE auto load_wide(Tag tag, const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, Tag>(), from));
  }
}

template <typename T>
HWY_INLINE void store_narrow(hn::Vec<Floats> values, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(values, kFloats, to);
  } else if constexpr (std::is_same_v<T, hwy::float16_t> &&
                       (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) != 0) {
    // Highway 1.0 truncates to fp16 where it has no instruction for it.
    std::array<float, kPanel> wide{};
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

template <typename T>
void widen(const T* from, float* to, std::int64_t count) {
  const std::int64_t whole = count - (count % lanes());
  for (std::int64_t i = 0; i < whole; i += lanes()) {
    hn::StoreU(load_wide(kFloats, from + i), kFloats, to + i);
  }
  std::array<T, kPanel> last{};
  std::array<float, kPanel> wide{};
  std::copy(from + whole, from + count, last.begin());
  hn::StoreU(load_wide(kFloats, last.data()), kFloats, wide.data());
  std::copy_n(wide.begin(), count - whole, to + whole);
}

// Up to kBlockRows vectors times one panel. Missing rows repeat the last, and are ignored.
template <typename T>
HWY_INLINE void multiply(const float* vectors, std::int64_t stride, std::int64_t rows,
                         const T* panel, std::int64_t depth, Block& sums) {
  const float* row1 = vectors + (std::min<std::int64_t>(1, rows - 1) * stride);
  const float* row2 = vectors + (std::min<std::int64_t>(2, rows - 1) * stride);
  const float* row3 = vectors + (std::min<std::int64_t>(3, rows - 1) * stride);
  for (std::int64_t column = 0; column < kPanel; column += 2 * lanes()) {
    // Named one by one, because Arm's scalable vectors cannot form arrays.
    // NOLINTBEGIN(readability-isolate-declaration)
    auto left0 = hn::Zero(kFloats), left1 = left0, left2 = left0, left3 = left0;
    auto right0 = left0, right1 = left0, right2 = left0, right3 = left0;
    // NOLINTEND(readability-isolate-declaration)
    for (std::int64_t k = 0; k < depth; ++k) {
      const auto left = load_wide(kFloats, panel + (k * kPanel) + column);
      const auto right = load_wide(kFloats, panel + (k * kPanel) + column + lanes());
      auto x = hn::Set(kFloats, vectors[k]);
      left0 = hn::MulAdd(x, left, left0);
      right0 = hn::MulAdd(x, right, right0);
      x = hn::Set(kFloats, row1[k]);
      left1 = hn::MulAdd(x, left, left1);
      right1 = hn::MulAdd(x, right, right1);
      x = hn::Set(kFloats, row2[k]);
      left2 = hn::MulAdd(x, left, left2);
      right2 = hn::MulAdd(x, right, right2);
      x = hn::Set(kFloats, row3[k]);
      left3 = hn::MulAdd(x, left, left3);
      right3 = hn::MulAdd(x, right, right3);
    }
    hn::StoreU(left0, kFloats, &sums[0][column]);
    hn::StoreU(left1, kFloats, &sums[1][column]);
    hn::StoreU(left2, kFloats, &sums[2][column]);
    hn::StoreU(left3, kFloats, &sums[3][column]);
    hn::StoreU(right0, kFloats, &sums[0][column + lanes()]);
    hn::StoreU(right1, kFloats, &sums[1][column + lanes()]);
    hn::StoreU(right2, kFloats, &sums[2][column + lanes()]);
    hn::StoreU(right3, kFloats, &sums[3][column + lanes()]);
  }
}

// A thread's share of the blocks of a [rows, hidden] result, a panel at a time.
class Blocks {
 public:
  Blocks(std::int64_t rows, std::int64_t hidden, TeamMember member)
      : rows_(rows), hidden_(hidden), per_panel_(ceil_div(rows, kBlockRows)) {
    const auto [begin, end] = member.share(per_panel_ * ceil_div(hidden, kPanel));
    index_ = static_cast<std::int64_t>(begin);
    end_ = static_cast<std::int64_t>(end);
  }
  [[nodiscard]] bool done() const { return index_ == end_; }
  void next() { ++index_; }
  [[nodiscard]] std::int64_t row() const { return index_ % per_panel_ * kBlockRows; }
  [[nodiscard]] std::int64_t unit() const { return index_ / per_panel_ * kPanel; }
  [[nodiscard]] std::int64_t rows() const { return std::min(kBlockRows, rows_ - row()); }
  [[nodiscard]] std::int64_t units() const { return std::min(kPanel, hidden_ - unit()); }

 private:
  std::int64_t rows_;
  std::int64_t hidden_;
  std::int64_t per_panel_;
  std::int64_t index_;
  std::int64_t end_;
};

template <typename T>
void project(const CpuCellArgs& args, const float* input, TeamMember member) {
  const std::int64_t width = args.input_width;
  const std::int64_t padded = round_up(args.size.hidden, kPanel);
  const auto* weights = static_cast<const T*>(args.input_weights);
  Block sums{};
  for (Blocks block(args.size.rows(), args.size.hidden, member); !block.done(); block.next()) {
    const float* vectors = input + (block.row() * width);
    if (weights != nullptr) {
      multiply(vectors, width, block.rows(), weights + (block.unit() * width), width, sums);
    }
    for (std::int64_t row = 0; row < block.rows(); ++row) {
      if (weights == nullptr) {
        std::copy_n(vectors + (row * width) + block.unit(), block.units(), sums[row].begin());
      }
      float* to = args.projected + ((block.row() + row) * padded) + block.unit();
      for (std::int64_t i = 0; i < kPanel; i += lanes()) {
        const auto bias = hn::LoadU(kFloats, args.bias + block.unit() + i);
        hn::StoreU(hn::Add(hn::LoadU(kFloats, &sums[row][i]), bias), kFloats, to + i);
      }
    }
  }
}

template <typename T>
void step(const CpuCellArgs& args, std::int64_t turn, TeamMember member) {
  const Dimensions& size = args.size;
  const std::int64_t padded = round_up(size.hidden, kPanel);
  const float* previous = args.states + (turn % 2 * size.batch * padded);
  float* next = args.states + ((turn + 1) % 2 * size.batch * padded);
  const auto* weights = static_cast<const T*>(args.recurrent_weights);
  Block sums;
  std::array<T, kPanel> state;
  for (Blocks block(size.batch, size.hidden, member); !block.done(); block.next()) {
    const std::int64_t unit = block.unit();
    multiply(previous + (block.row() * padded), padded, block.rows(),
             weights + (unit * size.hidden), size.hidden, sums);
    for (std::int64_t i = 0; i < block.rows(); ++i) {
      const std::int64_t sequence = block.row() + i;
      const std::int64_t row = size.row(size.step_at(args.direction, turn), sequence);
      for (std::int64_t j = 0; j < kPanel; j += lanes()) {
        const auto sum = hn::Add(hn::LoadU(kFloats, &sums[i][j]),
                                 hn::LoadU(kFloats, args.projected + (row * padded) + unit + j));
        store_narrow(hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(kFloats)), sum), &state[j]);
        hn::StoreU(load_wide(kFloats, &state[j]), kFloats, next + (sequence * padded) + unit + j);
      }
      std::copy_n(state.begin(), block.units(),
                  static_cast<T*>(args.output) + (row * size.output_width()) +
                      (args.direction * size.hidden) + unit);
      if (turn + 1 < size.steps) continue;
      std::copy_n(state.begin(), block.units(),
                  static_cast<T*>(args.h_n) + (sequence * size.hidden) + unit);
    }
  }
}

template <typename T>
void run_cell_as(const CpuCellArgs& args, TeamMember member) {
  const Dimensions& size = args.size;
  const auto [first, last] = member.share(size.batch);
  for (std::size_t sequence = first; sequence < last; ++sequence) {
    widen(static_cast<const T*>(args.h0) + (sequence * size.hidden),
          args.states + (sequence * round_up(size.hidden, kPanel)), size.hidden);
  }
  if constexpr (std::is_same_v<T, float>) {
    project<T>(args, static_cast<const float*>(args.input), member);
  } else {
    const auto [begin, end] = member.share(size.rows() * args.input_width, kPanel);
    widen(static_cast<const T*>(args.input) + begin, args.wide_input + begin, end - begin);
    member.barrier();
    project<T>(args, args.wide_input, member);
  }
  member.barrier();
  for (std::int64_t turn = 0; turn < size.steps; ++turn) {
    step<T>(args, turn, member);
    member.barrier();
  }
}

void run_cell_vectorized(const CpuCellArgs& args, TeamMember member) {
  if (args.dtype == Dtype::fp16) {
    run_cell_as<hwy::float16_t>(args, member);
  } else if (args.dtype == Dtype::bf16) {
    run_cell_as<hwy::bfloat16_t>(args, member);
  } else {
    run_cell_as<float>(args, member);
  }
}

}  // namespace
}  // namespace gpubench::rnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::rnn {

HWY_EXPORT(run_cell_vectorized);

void run_cell(const CpuCellArgs& args, TeamMember member) {
  HWY_DYNAMIC_DISPATCH(run_cell_vectorized)(args, member);
}

}  // namespace gpubench::rnn
#endif
