#include "kernels/user_kernel/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <thread>

#include "kernels/common/check_memo.h"
#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/inputs.h"
#include "kernels/user_kernel/stray_work.h"
#include "workload/varied_trial.h"

namespace gpubench::user_kernel {
namespace {

class UserTrial final : public VariedTrial {
 public:
  UserTrial(const Definition& definition, TensorFiles& files, const Params& params, Device& device,
            Stream& stream)
      : definition_(definition), recipe_(definition.recipe), device_(device), stream_(stream) {
    std::vector<Slot> slots = lay_out(recipe_, params, device.info());
    operands_.reserve(slots.size());
    expected_.resize(slots.size());
    found_.resize(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (const std::optional<TensorSource>& source = slots[i].expected)
        expected_[i] = files.load(*source, slots[i]);
      operands_.emplace_back(std::move(slots[i]), files, device, stream);
    }
    callable_ = bind(recipe_.routine, definition.code, params, all_operands());
    if (recipe_.reference) {
      reference_ = bind_reference(*recipe_.reference, params, files);
      expected_ = run_reference();
    }
    doubt_ = find_doubt();
    if (device.info().is_gpu) look_for_stray_work();
  }

  void reset() override {
    // Work on another stream would race with the restoring.
    if (stray_work_) device_.synchronize();
    if (varies_at_reset_) {
      inputs_.draw_anew();
      for (Operand& operand : operands_) {
        if (!operand.slot().is_restored()) operand.poison(false);
      }
    }
    for (Operand& operand : operands_) operand.restore();
    if (stray_work_) device_.synchronize();
  }

  void launch() override { callable_->call(); }

  void poison_outputs() override {
    device_.synchronize();
    for (Operand& operand : operands_) operand.poison(false);
  }

  Counters verify() override {
    use_suite_inputs();
    poison_outputs();
    run_alone(*callable_);
    return check_everything(Comparison::in_full);
  }

  Counters check_outputs() override { return check_everything(Comparison::unless_identical); }

  void compare_outputs() override {
    read_checked_outputs();
    compare_what_was_read(Comparison::unless_identical);
  }

  [[nodiscard]] bool is_worth_varying(Variation variation) const override {
    if (variation == Variation::draw) return inputs_.are_drawn();
    if (variation == Variation::scale) return !inputs_.are_drawn() && inputs_.can_be_scaled();
    // Rewriting outputs goes through the host. A kernel that trusts them fails on the second draw.
    constexpr std::size_t kSlowToRewrite = std::size_t{8} << 20U;
    const auto is_large = [](const Bytes& output) { return output.size() > kSlowToRewrite; };
    return !has_second_draw() || std::ranges::none_of(expected_, is_large);
  }

  void rewrite(Variation variation, bool anew) override {
    device_.synchronize();
    if (variation == Variation::draw) {
      anew ? inputs_.draw_anew() : inputs_.draw_again();
    } else if (variation == Variation::scale) {
      inputs_.scale(anew);
      poison_outputs();
    } else {
      rewrite_outputs(anew);
    }
  }

  void vary_at_each_reset() override { varies_at_reset_ = true; }
  void use_suite_inputs() override { use_draw(Inputs::kSuite); }
  void use_second_draw() override {
    use_draw(has_second_draw() ? Inputs::kSecond : Inputs::kSuite);
  }

  // Where the second draw cannot show a replayed answer, other inputs must change the outputs.
  void check_inputs_are_read() override {
    if (!recipe_.is_checked() || second_answer_differs()) return;
    use_suite_inputs();
    const std::vector<Bytes> usual = outputs_of(*callable_);
    bool changed = false;
    if (!reference_ && inputs_.are_drawn()) {
      use_draw(Inputs::kSecond);
      changed = outputs_of(*callable_) != usual;
    }
    // Scaling keeps the order and the pattern that a kernel may rely on, so it comes first.
    bool altered = false;
    for (const bool reversed : {false, true}) {
      if (changed || !inputs_.halve(reversed)) continue;
      altered = true;
      changed = outputs_of(*callable_) != usual;
      if (!changed && reference_) require_same_from_reference(usual);
    }
    use_suite_inputs();
    if (changed || reference_ || doubt_ || !(altered || inputs_.are_drawn())) return;
    doubt_ =
        "the outputs stayed the same when the inputs changed, so the kernel may be replaying an "
        "answer; a 'reference' in 'check' would tell";
  }

  void look_for_stray_work() override {
    if (recipe_.routine.kind != CodeKind::library || stray_work_) return;
    const bool on_gpu = device_.info().is_gpu;
    // On the CPU a check reads the outputs as soon as the call returns, which shows as much.
    if (!on_gpu && recipe_.is_checked()) return;
    stray_work_ =
        outputs_change_after_call() ||
        (on_gpu && keeps_device_busy(device_, stream_, [&] { reset(); }, [&] { launch(); }));
  }

  std::vector<Note> warnings() override {
    std::vector<Note> notes = callable_->warnings;
    if (doubt_) notes.push_back({"weak_check", "weak check: " + *doubt_});
    if (stray_work_) {
      notes.push_back({kStrayWorkCode,
                       "the library leaves work running on other streams or threads, which the "
                       "timer misses; make the call, or the stream that it is given, wait for "
                       "them"});
    }
    return notes;
  }

 private:
  enum class Comparison : std::uint8_t { in_full, unless_identical };

  // The answer to a draw that was made for one sample is not known.
  Counters check_everything(Comparison comparison) {
    const bool is_known = inputs_.number() == Inputs::kSuite || is_on_second_draw();
    is_known ? read_checked_outputs() : device_.synchronize();
    for (Operand& operand : operands_) operand.check_untouched(recipe_.routine.entry);
    if (is_known) compare_what_was_read(comparison);
    return callable_->resources;
  }

  void use_draw(std::uint64_t number) {
    device_.synchronize();
    varies_at_reset_ = false;
    inputs_.use(number);
  }

  [[nodiscard]] bool has_second_draw() const { return reference_ && inputs_.are_drawn(); }
  [[nodiscard]] bool is_on_second_draw() const { return inputs_.number() == Inputs::kSecond; }

  // At once, so that a thread which outlives the call gets no time to finish.
  void read_checked_outputs() {
    device_.synchronize();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (!expected_[i].empty()) operands_[i].read(found_[i]);
    }
  }

  // The reference gets the second draw only after the kernel has, so its answer cannot be found.
  void compare_what_was_read(Comparison comparison) {
    const bool second = is_on_second_draw();
    if (second && second_expected_.empty()) second_expected_ = run_reference();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Bytes& expected = second ? second_expected_[i] : expected_[i];
      if (expected.empty()) continue;
      if (comparison == Comparison::unless_identical &&
          std::memcmp(found_[i].data(), expected.data(), expected.size()) == 0) {
        continue;
      }
      memo_.check((2 * i) + (second ? 1 : 0), {found_[i]}, [&] {
        if (const auto mismatch = mismatch_in(i, found_[i], expected, &callable_->resources)) {
          throw CaseFailure(
              Failure::wrong_result,
              fmt::format("wrong result{}: {}", second ? " on new inputs" : "", *mismatch));
        }
      });
    }
  }

  std::optional<std::string> mismatch_in(std::size_t i, const Bytes& found, const Bytes& expected,
                                         Counters* record = nullptr) {
    return find_mismatch(operands_[i].slot(), found, expected, {recipe_.rtol, recipe_.atol},
                         record);
  }

  // Whether the first answer would fail on the second draw. The start of an output usually tells.
  bool second_answer_differs() {
    constexpr std::size_t kEnough = 1U << 16U;
    for (std::size_t i = 0; i < second_expected_.size(); ++i) {
      if (expected_[i].empty()) continue;
      Slot start = operands_[i].slot();
      start.count = std::min(start.count, kEnough);
      if (find_mismatch(start, std::span(expected_[i]).first(start.bytes()),
                        std::span(second_expected_[i]).first(start.bytes()),
                        {recipe_.rtol, recipe_.atol})) {
        return true;
      }
    }
    return false;
  }

  void require_same_from_reference(const std::vector<Bytes>& found) {
    const std::vector<Bytes> expected = outputs_of(*reference_);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (expected[i].empty()) continue;
      if (const auto mismatch = mismatch_in(i, found[i], expected[i])) {
        throw CaseFailure(
            Failure::wrong_result,
            "wrong result: the outputs stayed the same when the inputs changed: " + *mismatch);
      }
    }
  }

  void rewrite_outputs(bool with_poison) {
    for (Operand& operand : operands_) {
      const Slot& slot = operand.slot();
      if (!slot.is_buffer() || slot.argument->init) continue;
      const Bytes left = operand.read();
      const Bytes poison(slot.bytes(), std::byte{poison_for(slot.type, false)});
      operand.write(with_poison ? poison : left);
    }
  }

  std::vector<Operand*> all_operands() {
    std::vector<Operand*> all(operands_.size());
    std::ranges::transform(operands_, all.begin(), [](Operand& operand) { return &operand; });
    return all;
  }

  std::unique_ptr<Callable> bind(const Routine& routine, const CodeFiles& code,
                                 const Params& params, std::vector<Operand*> operands) {
    const Binding binding{recipe_, routine, code, params, std::move(operands), device_, stream_};
    return routine.kind == CodeKind::library ? bind_library(binding) : bind_kernel(binding);
  }

  // With the first candidate's values where it can be: a candidate whose grid is too small, say,
  // must not spoil its own reference in the same way.
  std::unique_ptr<Callable> bind_reference(const Routine& reference, const Params& params,
                                           TensorFiles& files) {
    Params usual = params;
    usual.update(recipe_.first_candidate);
    std::unique_ptr<Callable> bound =
        usual != params ? try_to_bind(reference, usual, files) : nullptr;
    return bound ? std::move(bound)
                 : bind(reference, definition_.reference_code, params, all_operands());
  }

  std::unique_ptr<Callable> try_to_bind(const Routine& reference, const Params& params,
                                        TensorFiles& files) try {
    std::vector<Operand*> operands = all_operands();
    const std::vector<Slot> slots = lay_out(recipe_, params, device_.info());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].shape != operands[i]->slot().shape) return nullptr;
      if (!slots[i].is_buffer())
        operands[i] = &reference_scalars_.emplace_back(slots[i], files, device_, stream_);
    }
    return bind(reference, definition_.reference_code, params, std::move(operands));
  } catch (const std::runtime_error&) {
    return nullptr;
  }

  // Why passing the check would prove little, if it would.
  std::optional<std::string> find_doubt() {
    const auto where = [](const Routine& routine) {
      return routine.grid.empty() ? "" : routine.grid.front().where;
    };
    const std::string grid = where(recipe_.routine);
    const bool shares_grid =
        recipe_.reference && !grid.empty() && where(*recipe_.reference) == grid;
    bool idling_passes = recipe_.is_checked();
    std::optional<std::string> unchecked;  // An output whose whole change is within the tolerance.
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (expected_[i].empty()) continue;
      const Slot& slot = operands_[i].slot();
      if (!has_finite_value(slot, expected_[i])) {
        return "every expected value of " + in_quotes(slot.argument->name) +
               " is a NaN or infinite";
      }
      const std::string name = in_quotes(slot.argument->name);
      if (!slot.is_restored()) {
        idling_passes = false;
        // No default tolerance is as wide as the values.
        if ((recipe_.atol || recipe_.rtol) && passes_in_place_of(i, Bytes(expected_[i].size()))) {
          return "zeros would pass for all of " + name +
                 "; give 'check' a smaller 'rtol' and 'atol'";
        }
        continue;
      }
      operands_[i].restore();
      const Bytes initial = operands_[i].read();
      const bool passes_idle = !mismatch_in(i, initial, expected_[i]);
      idling_passes = idling_passes && passes_idle;
      if (passes_idle && initial != expected_[i]) unchecked = name;
      if (shares_grid && has_untouched_end(slot, initial, expected_[i])) {
        return fmt::format(
            "with the kernel's grid, the reference leaves the end of {} as it was, so that grid "
            "may be too small; give 'check' a 'grid' of its own",
            name);
      }
    }
    if (!idling_passes && !unchecked) return std::nullopt;
    return fmt::format(
        "a kernel that {} would pass this check; give it a smaller 'rtol' and 'atol', or other "
        "data",
        idling_passes ? "did nothing" : "never updated " + unchecked.value_or(""));
  }

  bool passes_in_place_of(std::size_t i, const Bytes& wrong) {
    return wrong != expected_[i] && !mismatch_in(i, wrong, expected_[i]);
  }

  void run_alone(Callable& callable) {
    for (Operand& operand : operands_) operand.restore();
    device_.synchronize();
    callable.call();
    device_.synchronize();
  }

  std::vector<Bytes> outputs_of(Callable& callable) {
    poison_outputs();
    run_alone(callable);
    return read_outputs();
  }

  std::vector<Bytes> run_reference() {
    for (Operand& operand : operands_) operand.poison(true);
    try {
      run_alone(*reference_);
    } catch (const CaseFailure& failure) {
      throw CaseFailure(failure.kind(), fmt::format("in the reference, {}", failure.what()));
    }
    std::vector<Bytes> expected = read_outputs();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      operands_[i].check_untouched("the reference");
      const Slot& slot = operands_[i].slot();
      if (!slot.argument->is_output()) continue;
      // A sum into poison is a NaN whatever is added.
      if (const auto element = slot.argument->init ? std::nullopt : find_nan(slot, expected[i])) {
        throw CaseFailure(
            Failure::wrong_result,
            fmt::format("wrong result: {} was not written by the reference, or is a NaN; a buffer "
                        "that is added to or written in part needs an 'init', such as zeros",
                        *element));
      }
    }
    return expected;
  }

  // By operand, and empty for the others.
  std::vector<Bytes> read_outputs() {
    std::vector<Bytes> outputs(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (operands_[i].slot().argument->is_output()) operands_[i].read(outputs[i]);
    }
    return outputs;
  }

  // The pause is for a host thread. However long it turns out, finished work changes nothing.
  bool outputs_change_after_call() {
    constexpr std::chrono::milliseconds kPause(2);
    poison_outputs();
    reset();
    device_.synchronize();
    launch();
    const std::vector<Bytes> early = read_outputs();
    std::this_thread::sleep_for(kPause);
    device_.synchronize();
    return early != read_outputs();
  }

  const Definition& definition_;
  const KernelRecipe& recipe_;
  Device& device_;
  Stream& stream_;
  std::vector<Operand> operands_;
  std::deque<Operand> reference_scalars_;
  Inputs inputs_{operands_};
  // These are by operand, and empty for what is not checked.
  std::vector<Bytes> expected_;
  std::vector<Bytes> second_expected_;  // For the second draw, once that has been used.
  std::vector<Bytes> found_;
  CheckMemo memo_;  // By operand and draw.
  std::unique_ptr<Callable> callable_;
  std::unique_ptr<Callable> reference_;
  bool varies_at_reset_ = false;
  bool stray_work_ = false;
  std::optional<std::string> doubt_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Definition& definition, TensorFiles& files,
                                  const Params& params, Device& device, Stream& stream) {
  return std::make_unique<UserTrial>(definition, files, params, device, stream);
}

}  // namespace gpubench::user_kernel
