// A layer within one block, which keeps the weights on chip. The state passes from step to step
// through two vectors in shared memory, so a step costs one barrier.
//
// To fuse the projection, the block has twice the threads. The second half multiply the input by
// its weights just as the first do the state, but one step earlier, and hand their sums over at the
// same barrier. So the projection is not part of the chain of steps.
//
// A `Product` holds one role's weights, and the block's shared memory. It has:
//
//   Element, kSequences, kOutputs    the last being each thread's
//   kAhead, kCanFuse                 the former being the steps whose input is loaded at once
//   Product(args, role)              the whole block must make one
//   Place first(), apart(i)          the thread's first output, and the way from it to another;
//                                    these are also the places that it fills in a vector
//   put(vector, i, Element)          vectors 0 and 1 are the state's, and 2 and 3 the input's
//   multiply(vector, float* sums)    adds to them; the whole block must call it
//   void* handed()                   room for two of each of a role's outputs
#pragma once

#include "kernels/rnn_relu/simt_parts.h"

namespace gpubench::rnn_relu {

struct BlockRole {
  bool projects;
  int thread;  // Among those of the role.
  int threads;
  int matrix;  // Of the layer's weights.
};

// A thread's values of the input. They are loaded kAhead turns before the first is used.
template <typename Product>
class InputAhead {
 public:
  // `first` is the place of the thread's first value in the whole layer.
  GPUBENCH_DEVICE InputAhead(const LayerArgs& layer, int direction, Place first)
      : layer_(layer),
        at_(static_cast<const char*>(layer.input) +
            (input_bytes<Element>(layer) *
             (layer.in_input(direction, 0, first.sequence) + first.unit))),
        stride_(std::int64_t{layer.turn_rows(direction)} * layer.input_width *
                input_bytes<Element>(layer)),
        later_turns_(layer.steps - 1),
        room_{layer.batch - first.sequence,
              (layer.input_is == Input::fused ? layer.input_width : layer.hidden) - first.unit} {}

  // Loads output i's value in the first turn, of an input that is not projected.
  [[nodiscard]] GPUBENCH_DEVICE float first(int i) const {
    return exists(i) ? element<Element>(at_, offset(i)) : 0.0F;
  }

  // The last turn repeats, so that no load needs a test of its own.
  GPUBENCH_DEVICE void advance() {
    if (later_turns_-- > 0) at_ += stride_;
  }

  // Starts to load the next kAhead turns.
  GPUBENCH_DEVICE void fetch() {
    with_input_bits<Element>(layer_, [&]<typename Bits>(const Bits* /*input*/) {
#pragma unroll
      for (int turn = 0; turn < kAhead; ++turn, advance()) {
#pragma unroll
        for (int i = 0; i < kOutputs; ++i) {
          if (exists(i)) coming_[turn][i] = reinterpret_cast<const Bits*>(at_)[offset(i)];
        }
      }
    });
  }

  // Waits for them.
  GPUBENCH_DEVICE void receive() {
    with_input_bits<Element>(layer_, [&]<typename Bits>(const Bits* /*input*/) {
      using Stored = std::conditional_t<sizeof(Bits) == sizeof(float), float, Element>;
#pragma unroll
      for (int turn = 0; turn < kAhead; ++turn) {
#pragma unroll
        for (int i = 0; i < kOutputs; ++i)
          present_[turn][i] = widen_bits<Stored>(static_cast<Bits>(coming_[turn][i]));
      }
    });
  }

  // Gives output i's value in the next turn. Registers cannot be indexed, so the others move up.
  GPUBENCH_DEVICE float take(int i) {
    const float first = present_[0][i];
#pragma unroll
    for (int turn = 1; turn < kAhead; ++turn) present_[turn - 1][i] = present_[turn][i];
    return first;
  }

 private:
  using Element = typename Product::Element;
  static constexpr int kAhead = Product::kAhead;
  static constexpr int kOutputs = Product::kOutputs;

  [[nodiscard]] GPUBENCH_DEVICE bool exists(int i) const {
    return Product::apart(i).sequence < room_.sequence && Product::apart(i).unit < room_.unit;
  }
  [[nodiscard]] GPUBENCH_DEVICE std::int64_t offset(int i) const {
    const Place apart = Product::apart(i);
    return (std::int64_t{apart.sequence} * layer_.sequence_rows * layer_.input_width) + apart.unit;
  }

  LayerArgs layer_;
  const char* at_;
  std::int64_t stride_;
  int later_turns_;
  Place room_;  // From the first value to the edges of the input.
  std::uint32_t coming_[kAhead][kOutputs] = {};
  float present_[kAhead][kOutputs] = {};
};

template <typename Product>
class BlockRecurrence {
 public:
  GPUBENCH_DEVICE explicit BlockRecurrence(const BlockArgs& args)
      : layer_(args.layer),
        direction_(static_cast<int>(simt::block_index() % layer_.directions)),
        role_(own_role()),
        product_(args, role_),
        first_{(static_cast<int>(simt::block_index() / layer_.directions) * Product::kSequences) +
                   product_.first().sequence,
               product_.first().unit},
        input_(layer_, direction_, first_),
        output_(static_cast<Element*>(layer_.output) +
                layer_.in_output(direction_, 0, first_.sequence) + first_.unit) {}

  GPUBENCH_DEVICE void run() {
    const bool reads_input = role_.projects || !is_fused();
    start();
    if (role_.projects) input_.advance();
    if (reads_input) input_.fetch();
    // In a fused layer, the state's turn is one behind the beat.
    const int beats = layer_.steps + (is_fused() ? 1 : 0);
#pragma unroll 1
    for (int first = 0; first < beats; first += Product::kAhead) {
      // With no branch between these, NVIDIA's compiler swaps them, and waits for the loads at
      // once.
      input_.receive();
      if (reads_input && first + Product::kAhead < beats) input_.fetch();
      const int end = Product::kAhead == 1 ? first + 1 : least(beats, first + Product::kAhead);
#pragma unroll 1
      for (int beat = first; beat < end; ++beat) step(beat);
    }
    // The thread reads back what it wrote, since there are no registers to keep it in.
    output_ -= turn_stride();
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (exists(i)) in_state(static_cast<Element*>(layer_.h_n), i) = output(i);
    }
  }

 private:
  using Element = typename Product::Element;
  static constexpr int kOutputs = Product::kOutputs;
  struct alignas(kOutputs < 4 ? sizeof(float) : sizeof(FourFloats)) Sums {
    float at[kOutputs];
  };

  [[nodiscard]] GPUBENCH_DEVICE bool is_fused() const {
    return Product::kCanFuse && layer_.input_is == Input::fused;
  }
  [[nodiscard]] GPUBENCH_DEVICE BlockRole own_role() const {
    const int thread = static_cast<int>(simt::thread_in_block());
    const int threads = static_cast<int>(simt::block_threads());
    if (!is_fused()) return {false, thread, threads, direction_};
    const bool projects = thread >= threads / 2;
    return {projects, projects ? thread - (threads / 2) : thread, threads / 2,
            (2 * direction_) + (projects ? 1 : 0)};
  }
  [[nodiscard]] GPUBENCH_DEVICE Place place(int i) const { return first_ + Product::apart(i); }
  [[nodiscard]] GPUBENCH_DEVICE bool exists(int i) const {
    return !role_.projects && place(i).sequence < layer_.batch && place(i).unit < layer_.hidden;
  }
  template <typename T>
  [[nodiscard]] GPUBENCH_DEVICE T& in_state(T* state, int i) const {
    T* const own = state + layer_.in_state(direction_, first_.sequence) + first_.unit;
    return (own + (Product::apart(i).sequence * layer_.hidden))[Product::apart(i).unit];
  }
  [[nodiscard]] GPUBENCH_DEVICE std::int64_t turn_stride() const {
    return std::int64_t{layer_.turn_rows(direction_)} * layer_.output_width();
  }
  [[nodiscard]] GPUBENCH_DEVICE Element& output(int i) const {
    const Place apart = Product::apart(i);
    return output_[(std::int64_t{apart.sequence} * layer_.sequence_rows * layer_.output_width()) +
                   apart.unit];
  }
  [[nodiscard]] GPUBENCH_DEVICE int vector(int beat) const {
    return (role_.projects ? 2 : 0) + (beat & 1);
  }
  [[nodiscard]] GPUBENCH_DEVICE Sums& handed(int beat) const {
    return static_cast<Sums*>(product_.handed())[((beat & 1) * role_.threads) + role_.thread];
  }

  GPUBENCH_DEVICE void start() {
    float first[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      const int unit = place(i).unit;
      bias_[i] = unit < layer_.hidden ? layer_.bias[(direction_ * layer_.hidden) + unit] : 0.0F;
      if (role_.projects) {
        first[i] = input_.first(i);
      } else {
        first[i] =
            exists(i) ? simt::widen(in_state(static_cast<const Element*>(layer_.h0), i)) : 0.0F;
      }
    }
#pragma unroll
    for (int i = 0; i < kOutputs; ++i)
      product_.put(vector(is_fused() && !role_.projects ? 1 : 0), i,
                   simt::narrow<Element>(first[i]));
  }

  GPUBENCH_DEVICE void step(int beat) {
    float inputs[kOutputs];
    Sums sums;
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      inputs[i] = input_.take(i);
      sums.at[i] = role_.projects ? bias_[i] : bias_[i] + inputs[i];
    }
    simt::block_barrier();
    if (is_fused() && !role_.projects) sums = handed(beat + 1);
    product_.multiply(vector(beat), sums.at);
    if (role_.projects) {
      handed(beat) = sums;
#pragma unroll
      for (int i = 0; i < kOutputs; ++i)
        product_.put(vector(beat + 1), i, simt::narrow<Element>(inputs[i]));
    } else if (!is_fused() || beat > 0) {
      finish(beat, sums.at);
    }
  }

  GPUBENCH_DEVICE void finish(int beat, const float* sums) {
    Element values[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      values[i] = activate<Element>(sums[i]);
      product_.put(vector(beat + 1), i, values[i]);
    }
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (exists(i)) output(i) = values[i];
    }
    output_ += turn_stride();
  }

  LayerArgs layer_;
  int direction_;
  BlockRole role_;
  Product product_;
  Place first_;
  InputAhead<Product> input_;
  Element* output_;  // Where this turn's first output goes.
  float bias_[kOutputs];
};

template <typename Product>
GPUBENCH_DEVICE void recur_in_block(const BlockArgs& args) {
  BlockRecurrence<Product>(args).run();
}

}  // namespace gpubench::rnn_relu
