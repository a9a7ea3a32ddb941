#include "kernels/rnn_relu/cpu_kernel.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rnn_relu/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/highway.h>

#include "kernels/rnn_relu/cpu_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::rnn_relu::HWY_NAMESPACE {
namespace {

// One thread's part in one cell. A step of a small one is too short to afford a team's bookkeeping.
template <typename Math, bool kAlone>
class CellRun {
 public:
  CellRun(const CpuCell& cell, const CpuShare& share, TeamMember member)
      : cell_(cell),
        size_(cell.size),
        share_(share),
        member_(member),
        panels_(ceil_div(size_.hidden, kPanel)),
        state_lines_(panels_ * kPanel / kPerLine),
        input_lines_(ceil_div(cell.input_width, kPerLine)),
        step_cuts_(cuts_for(share.sequences, ceil_div(size_.hidden, kPerLine))) {}

  void run() {
    const auto [first, last] = own(share_.sequences);
    for (std::int64_t row = first; row < last; ++row) {
      pack(static_cast<const Element*>(cell_.h0) + ((share_.first_sequence + row) * size_.hidden),
           size_.hidden, row_in(state(0), state_lines_, row));
    }
    for (std::int64_t turn = 0; turn < size_.steps; turn += share_.turns_at_once) {
      const std::int64_t turns = std::min(share_.turns_at_once, size_.steps - turn);
      project(turn, turns * share_.sequences);
      for (std::int64_t later = 0; later < turns; ++later)
        step(turn + later, later * share_.sequences);
    }
  }

 private:
  using Element = typename Math::Element;
  using Weight = typename Math::Weight;
  using Operand = typename Math::Operand;

  static constexpr std::int64_t kPerLine = kLineWords * sizeof(float) / sizeof(Operand);
  static constexpr std::int64_t kBetweenLines = kBandRows * kPerLine;

  // Some rows of one band, and one panel.
  struct Tile {
    std::int64_t panel;
    std::int64_t row;
    std::int64_t rows;
  };

  [[nodiscard]] TeamMember team() const {
    return kAlone ? TeamMember{.rank = 0, .size = 1} : member_;
  }
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> own(std::int64_t count) const {
    return team().share(count);
  }
  [[nodiscard]] float* state(std::int64_t turn) const {
    return share_.states +
           (turn % 2 * round_up(share_.sequences, kBandRows) * state_lines_ * kLineWords);
  }
  static Operand* row_in(float* packed, std::int64_t lines, std::int64_t row) {
    return reinterpret_cast<Operand*>(
        packed + ((((row / kBandRows) * lines * kBandRows) + (row % kBandRows)) * kLineWords));
  }
  [[nodiscard]] float* projected(std::int64_t panel, std::int64_t row) const {
    return share_.projected + (((panel * share_.padded_rows) + row) * kPanel);
  }
  // In the input and the output.
  [[nodiscard]] std::int64_t row_at(std::int64_t turn, std::int64_t sequence) const {
    return size_.row(size_.step_at(cell_.direction, turn), share_.first_sequence + sequence);
  }

  template <typename To>
  static HWY_INLINE void convert(const Element* from, To* to, std::int64_t count) {
    if constexpr (std::is_same_v<To, Element>) {
      std::memcpy(to, from, count * sizeof(To));
    } else {
      for (std::int64_t i = 0; i < count; i += lanes())
        hn::StoreU(load_wide(from + i), kFloats, to + i);
    }
  }

  // Gives `write` a row in pieces of kPiece elements, with zeros after its end.
  template <std::int64_t kPiece, typename Write>
  static HWY_INLINE void in_pieces(const Element* from, std::int64_t width, const Write& write) {
    const std::int64_t whole = width / kPiece;
    for (std::int64_t piece = 0; piece < whole; ++piece) write(piece, from + (piece * kPiece));
    if (width % kPiece == 0) return;
    std::array<Element, kPiece> last{};
    std::copy(from + (whole * kPiece), from + width, last.begin());
    write(whole, last.data());
  }

  static HWY_INLINE void pack(const Element* from, std::int64_t width, Operand* row) {
    in_pieces<kPerLine>(from, width, [row](std::int64_t line, const Element* piece) HWY_ATTR {
      convert(piece, row + (line * kBetweenLines), kPerLine);
    });
  }

  // How a product of so many rows and lines is cut up. A task is one part of the rows, times one
  // slice of one panel.
  struct Cuts {
    std::int64_t rows;
    std::int64_t lines;
    std::int64_t slice_lines;
    std::int64_t parts;
    std::int64_t part_rows;
    std::int64_t prefetch_stride;
    WorkQueue* queues;  // Null if a slice is too short for taking others' tasks to pay.
  };

  [[nodiscard]] HWY_INLINE Cuts cuts_for(std::int64_t rows, std::int64_t lines) const {
    // A slice of the rows stays in a core's own cache, beside those of this panel and the next.
    constexpr std::int64_t kRowBytes = 256 << 10U;
    constexpr std::int64_t kMostLines = 64;
    constexpr std::int64_t kTasksForAThread = 16;    // So that all finish close together.
    constexpr std::int64_t kLongShare = 256 << 10U;  // Bytes of rows times panels: about 20 us.
    constexpr std::int64_t kWordBytes = kPanel * sizeof(Weight);  // Across a panel.
    const std::int64_t bytes = rows * lines * kLineWords * sizeof(float);
    const std::int64_t slices = std::max(ceil_div(bytes, kRowBytes), ceil_div(lines, kMostLines));
    const std::int64_t parts =
        kAlone ? 1 : ceil_div<std::int64_t>(kTasksForAThread * member_.size, panels_);
    const std::int64_t part_rows = round_up(ceil_div(rows, parts), kBandRows);
    const std::int64_t passes = ceil_div<std::int64_t>(rows, kSums / 2) * kLineWords / lanes();
    const bool is_long = std::cmp_greater(bytes * panels_, kLongShare * slices * team().size);
    return {.rows = rows,
            .lines = lines,
            .slice_lines = ceil_div(lines, slices),
            .parts = kAlone ? 1 : ceil_div(rows, part_rows),
            .part_rows = part_rows,
            .prefetch_stride = ceil_div(kWordBytes, std::max<std::int64_t>(2, passes)),
            .queues = is_long ? share_.queues : nullptr};
  }

  // The product of packed rows and a matrix, added to what `projected` holds from `first_row` on,
  // or to a bias.
  struct Job {
    const float* rows;
    std::int64_t row_lines;
    const Weight* weights;
    const Cuts& cuts;
    std::int64_t first_row;
    const float* bias;
    bool backwards;  // Going back and forth finds the last weights still in cache.
  };

  // Some of a job's depth.
  struct Slice {
    std::int64_t line;
    std::int64_t lines;
    bool is_first;
    bool is_last;
  };

  // The team meets after each slice, because any thread may take a tile's next one.
  template <typename Finish>
  HWY_INLINE void run_job(const Job& job, const Finish& finish) const {
    const Cuts& cuts = job.cuts;
    for (std::int64_t done = 0; done < cuts.lines; done += cuts.slice_lines) {
      const std::int64_t lines = std::min(cuts.slice_lines, cuts.lines - done);
      const Slice slice{.line = job.backwards ? cuts.lines - done - lines : done,
                        .lines = lines,
                        .is_first = done == 0,
                        .is_last = done + lines == cuts.lines};
      WorkRound round(cuts.queues, team(), panels_ * cuts.parts, job.backwards);
      while (const std::optional<WorkRound::Task> task = round.take())
        run_task(job, slice, *task, finish);
      team().barrier();
    }
  }

  template <typename Finish>
  HWY_INLINE void run_task(const Job& job, const Slice& slice, WorkRound::Task task,
                           const Finish& finish) const {
    constexpr std::int64_t kLineWeights = kLineWords * kPanel;
    const Cuts& cuts = job.cuts;
    const std::int64_t panel = kAlone ? task.index : task.index / cuts.parts;
    const std::int64_t part = kAlone ? 0 : task.index % cuts.parts;
    const auto weights_of = [&](std::int64_t some_panel) {
      return job.weights + (((some_panel * cuts.lines) + slice.line) * kLineWeights);
    };
    // Each part of a panel asks for a part of the next.
    const Weight* next = weights_of(std::clamp<std::int64_t>(panel + task.onwards, 0, panels_ - 1));
    if (part > 0) next += slice.lines * kLineWeights * part * cuts.part_rows / cuts.rows;
    Prefetcher prefetcher{.next = reinterpret_cast<const char*>(next),
                          .stride = cuts.prefetch_stride};
    const bool from_bias = job.bias != nullptr && slice.is_first;
    const std::int64_t end = std::min(cuts.rows, (part + 1) * cuts.part_rows);
    for (std::int64_t row = part * cuts.part_rows; row < end; row += kBandRows) {
      const Tile tile{panel, row, std::min(kBandRows, end - row)};
      float* const sums = projected(panel, job.first_row + row);
      if (slice.lines > 8) prefetch_sums(sums);
      multiply<Math>(
          {.band = job.rows + (((row * job.row_lines) + (slice.line * kBandRows)) * kLineWords),
           .panel = weights_of(panel),
           .lines = slice.lines,
           .addend = from_bias ? job.bias + (panel * kPanel) : sums,
           .addend_stride = from_bias ? 0 : kPanel,
           .sums = sums},
          tile.rows, prefetcher);
      if (slice.is_last) finish(sums, tile);
    }
  }

  static HWY_INLINE void prefetch_sums(float* sums) {
    for (std::int64_t at = 0; at < kBandRows * kPanel; at += kLineWords)
      __builtin_prefetch(sums + at, 1);
  }

  void project(std::int64_t first_turn, std::int64_t rows) const {
    const auto [first, last] = own(rows);
    std::int64_t turn = first_turn + (first / share_.sequences);
    std::int64_t sequence = first % share_.sequences;
    for (std::int64_t row = first; row < last; ++row) {
      const Element* input =
          static_cast<const Element*>(cell_.input) + (row_at(turn, sequence) * cell_.input_width);
      if (cell_.input_weights != nullptr) {
        pack(input, cell_.input_width, row_in(share_.inputs, input_lines_, row));
      } else {
        pass_through(input, row);
      }
      if (++sequence == share_.sequences) {
        sequence = 0;
        ++turn;
      }
    }
    team().barrier();
    if (cell_.input_weights == nullptr) return;
    run_job({.rows = share_.inputs,
             .row_lines = input_lines_,
             .weights = static_cast<const Weight*>(cell_.input_weights),
             .cuts = cuts_for(rows, input_lines_),
             .first_row = 0,
             .bias = cell_.bias,
             .backwards = false},
            [](const float* /*sums*/, const Tile& /*tile*/) {});
  }

  HWY_INLINE void pass_through(const Element* input, std::int64_t row) const {
    in_pieces<kPanel>(input, size_.hidden, [&](std::int64_t panel, const Element* piece) HWY_ATTR {
      for (std::int64_t i = 0; i < kPanel; i += lanes()) {
        const Vector bias = hn::LoadU(kFloats, cell_.bias + (panel * kPanel) + i);
        hn::StoreU(hn::Add(load_wide(piece + i), bias), kFloats, projected(panel, row) + i);
      }
    });
  }

  void step(std::int64_t turn, std::int64_t first_projected) const {
    run_job({.rows = state(turn),
             .row_lines = state_lines_,
             .weights = static_cast<const Weight*>(cell_.recurrent_weights),
             .cuts = step_cuts_,
             .first_row = first_projected,
             .bias = nullptr,
             .backwards = turn % 2 == 1},
            [&](const float* sums, const Tile& tile) HWY_ATTR { activate(sums, turn, tile); });
  }

  HWY_INLINE void activate(const float* sums, std::int64_t turn, const Tile& tile) const {
    const std::int64_t unit = tile.panel * kPanel;
    const std::int64_t units = std::min(kPanel, size_.hidden - unit);
    const std::int64_t output_stride = size_.row(0, 1) * size_.output_width();
    Element* const output = static_cast<Element*>(cell_.output) +
                            (row_at(turn, tile.row) * size_.output_width()) +
                            (cell_.direction * size_.hidden) + unit;
    Operand* const next =
        row_in(state(turn + 1), state_lines_, tile.row) + (unit / kPerLine * kBetweenLines);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      std::array<Element, kPanel> spare;
      Element* const to = units == kPanel ? output + (row * output_stride) : spare.data();
      for (std::int64_t i = 0; i < kPanel; i += lanes()) {
        const Vector sum = hn::LoadU(kFloats, sums + (row * kPanel) + i);
        const Vector value =
            hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(kFloats)), sum);  // Keeps a NaN.
        Operand* const operand =
            next + (row * kPerLine) + (i / kPerLine * kBetweenLines) + (i % kPerLine);
        Math::narrow(value, to + i);
        if constexpr (std::is_same_v<Operand, Element>) {
          Math::narrow(value, operand);
        } else {
          hn::StoreU(load_wide(to + i), kFloats, operand);
        }
      }
      if (units != kPanel) std::copy_n(to, units, output + (row * output_stride));
    }
    for (std::int64_t row = 0; turn + 1 == size_.steps && row < tile.rows; ++row) {
      std::copy_n(output + (row * output_stride), units,
                  static_cast<Element*>(cell_.h_n) +
                      ((share_.first_sequence + tile.row + row) * size_.hidden) + unit);
    }
  }

  // Copies, which no store can seem to change.
  CpuCell cell_;
  Dimensions size_;
  CpuShare share_;
  TeamMember member_;
  std::int64_t panels_;
  std::int64_t state_lines_;
  std::int64_t input_lines_;
  Cuts step_cuts_;
};

template <typename Math>
void run_as(const CpuCell& cell, const CpuShare& share, TeamMember member) {
  if (member.size == 1) {
    CellRun<Math, true>(cell, share, member).run();
  } else {
    CellRun<Math, false>(cell, share, member).run();
  }
}

void run_cell_vectorized(const CpuCell& cell, const CpuShare& share, TeamMember member) {
#if GPUBENCH_BF16_DOT
  if (cell.paired) {
    run_as<Bf16Dot>(cell, share, member);
    return;
  }
#endif
  if (cell.dtype == Dtype::fp16) {
    run_as<Fma<hwy::float16_t>>(cell, share, member);
  } else if (cell.dtype == Dtype::bf16) {
    run_as<Fma<hwy::bfloat16_t>>(cell, share, member);
  } else {
    run_as<Fma<float>>(cell, share, member);
  }
}

}  // namespace
}  // namespace gpubench::rnn_relu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::rnn_relu {

HWY_EXPORT(run_cell_vectorized);

void run_cell(const CpuCell& cell, const CpuShare& share, TeamMember member) {
  HWY_DYNAMIC_DISPATCH(run_cell_vectorized)(cell, share, member);
}

}  // namespace gpubench::rnn_relu
#endif
