#include "kernels/user_kernel/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <ranges>
#include <thread>

#include "core/files.h"
#include "kernels/user_kernel/answers.h"
#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/inputs.h"
#include "kernels/user_kernel/routines.h"
#include "kernels/user_kernel/stray_work.h"
#include "kernels/user_kernel/weak_check.h"
#include "workload/varied_trial.h"

namespace gpubench::user_kernel {
namespace {

constexpr std::size_t kFewestInDraw = 64;  // Launches that slide along one copy of the inputs.

std::vector<Operand> make_operands(const KernelRecipe& recipe, TensorFiles& files,
                                   const Params& params, Device& device, Stream& stream) {
  std::vector<Slot> slots = lay_out(recipe, params, device.info());
  std::vector<Operand> operands;
  operands.reserve(slots.size());
  for (Slot& slot : slots) operands.emplace_back(std::move(slot), files, device, stream);
  return operands;
}

// What they find, which checked launches must find too.
struct TimedLaunches {
  std::optional<Renewal> renewal;
  std::size_t addresses = 1;  // Of those that do not slide.
};

struct Rewrite {
  double share;
  bool anew;
};

class UserTrial final : public VariedTrial {
 public:
  UserTrial(const Definition& definition, TensorFiles& files, const Params& params, Device& device,
            Stream& stream)
      : recipe_(definition.recipe),
        device_(device),
        stream_(stream),
        operands_(make_operands(recipe_, files, params, device, stream)),
        binder_(definition, operands_, device, stream),
        inputs_(operands_, device.info()),
        answers_(operands_, {recipe_.rtol, recipe_.atol}) {
    answers_.suite.resize(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Slot& slot = operands_[i].slot();
      if (slot.expected) answers_.suite[i] = files.load(*slot.expected, slot);
    }
    callable_ = binder_.bind_routine(params);
    make_unchecked_calls();
    if (recipe_.reference) {
      reference_ = binder_.bind_reference(*recipe_.reference, params, files);
      answers_.suite = run_reference();
    }
    weakness_ = find_weakness(recipe_, operands_, answers_);
    if (reference_ && callable_->identity != 0 && callable_->identity == reference_->identity &&
        !recipe_.is_own_reference()) {
      weakness_ = "the reference is the same function under another name";
    }
    if (device.info().is_gpu) look_for_stray_work();
  }

  void reset() override {
    // Work on another stream would race with the restoring.
    if (uses_other_streams()) device_.synchronize();
    restore_for(*callable_);
    if (uses_other_streams()) device_.synchronize();
  }

  void prepare_sample(int launches, LaunchMode mode) override {
    if (uses_other_streams()) device_.synchronize();
    const auto count = static_cast<std::size_t>(launches);
    const bool rewrites = renewal_ && renewal_ != Renewal::slide;
    if (!renewal_) {
      inputs_.slide_over(count);
    } else if (rewrites) {
      timed_.addresses = count;
      inputs_.draw_anew(count);
      for (Operand& operand : operands_) {
        if (!operand.slot().is_restored()) operand.poison(false);
      }
    } else if (inputs_.are_drawn()) {
      slide_on(count, mode);
    }
    reset();
    if (const auto rewrite = std::exchange(next_rewrite_, std::nullopt)) {
      inputs_.overwrite(rewrite->share, rewrite->anew);
    } else if (rewrites) {
      inputs_.overwrite(renewal_ == Renewal::generate ? 1 : 0);
    } else {
      return;
    }
    callable_->prepare();
  }

  [[nodiscard]] int most_launches_per_sample() const override {
    return inputs_.are_drawn() ? static_cast<int>(inputs_.most_launches()) - 2 : INT_MAX;
  }

  std::unique_ptr<Graph> capture(const std::function<void()>& launches) override {
    return callable_->capture(stream_, launches);
  }

  void allow_other_streams() override {
    allows_other_streams_ = recipe_.routine.is_function();
    stray_work_ = false;
  }

  void launch() override {
    callable_->call();
    inputs_.advance();
  }

  void poison_outputs() override {
    finish_launch();
    for (Operand& operand : operands_) operand.poison(false);
  }

  Counters verify() override {
    use_suite_inputs();
    poison_outputs();
    run_alone(*callable_);
    return check_everything(Thoroughness::record_errors);
  }

  Counters check_outputs() override { return check_everything(Thoroughness::skip_if_identical); }

  void compare_outputs() override {
    read_checked_outputs();
    compare_what_was_read(Thoroughness::skip_if_identical);
  }

  [[nodiscard]] bool is_checked() const override { return recipe_.is_checked(); }
  [[nodiscard]] std::int64_t checked_launches() const override { return checked_launches_; }

  [[nodiscard]] std::vector<TensorView> mismatched_tensors() const override {
    return answers_.mismatched_tensors();
  }

  [[nodiscard]] bool is_worth_varying(Variation variation) override {
    if (variation == Variation::scale) return !inputs_.are_drawn() && inputs_.can_be_scaled();
    // Rewriting outputs goes through the host. A kernel that trusts them fails on the second draw.
    constexpr std::size_t kSlowToRewrite = std::size_t{8} << 20U;
    const auto is_large = [](const Bytes& output) { return output.size() > kSlowToRewrite; };
    return !has_second_draw() || std::ranges::none_of(answers_.suite, is_large);
  }

  void rewrite(Variation variation, bool anew) override {
    finish_launch();
    if (variation == Variation::scale) {
      inputs_.scale(anew);
      poison_outputs();
    } else {
      rewrite_outputs(anew);
    }
  }

  void renew_inputs(Renewal renewal) override {
    if (!timed_.renewal && recipe_.routine.is_function()) pin_kept_addresses();
    renewal_ = timed_.renewal = renewal;
  }

  [[nodiscard]] bool reuses_values(Renewal renewal) const override {
    return renewal == Renewal::slide ? inputs_.are_drawn()
                                     : renewal == Renewal::rewrite && inputs_.has_large_draw();
  }

  void rewrite_next_sample(double share, bool anew) override { next_rewrite_ = {share, anew}; }

  void prepare_checked_launch(bool on_second_draw, std::size_t place) override {
    const bool slides = timed_.renewal == Renewal::slide;
    use_draw(on_second_draw && has_second_draw() ? Draw::Kind::second : Draw::Kind::suite,
             place % (slides ? kFewestInDraw : timed_.addresses));
    for (Operand& operand : operands_) slides ? operand.make_stale() : operand.poison(false);
  }

  void use_suite_inputs() override { use_draw(Draw::Kind::suite); }
  void use_second_draw() override {
    use_draw(has_second_draw() ? Draw::Kind::second : Draw::Kind::suite);
  }

  // Where the second draw cannot show a replayed answer, other inputs must change the outputs.
  void check_inputs_are_read() override {
    if (!recipe_.is_checked() || answers_.second_differs()) return;
    use_suite_inputs();
    const Outputs usual = outputs_of(*callable_);
    bool changed = false;
    if (!reference_ && inputs_.are_drawn()) {
      use_draw(Draw::Kind::second);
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
    if (changed || reference_ || weakness_ || !(altered || inputs_.are_drawn())) return;
    weakness_ =
        "the outputs stayed the same when the inputs changed, so the kernel may be replaying an "
        "answer; a 'reference' in 'check' would tell";
  }

  void look_for_stray_work() override {
    if (!recipe_.routine.is_function() || uses_other_streams()) return;
    const bool on_gpu = device_.info().is_gpu;
    // On the CPU a check reads the outputs as soon as the call returns, which shows as much.
    if (!on_gpu && recipe_.is_checked()) return;
    stray_work_ =
        outputs_change_after_call() ||
        (on_gpu && keeps_device_busy(device_, stream_, [&] { reset(); }, [&] { launch(); }));
  }

  bool is_right_on_late_inputs(const BehindBlocker& behind_blocker) override {
    if (!recipe_.is_checked()) return true;
    auto inputs = operands_ | std::views::filter(
                                  [](const Operand& operand) { return operand.slot().is_input(); });
    use_suite_inputs();
    return is_right([&] {
      for (Operand& input : inputs) input.hide(device_);
      device_.synchronize();
      behind_blocker([&] {
        for (Operand& input : inputs) input.reveal();
        callable_->call();
      });
    });
  }

  std::vector<Note> warnings() override {
    std::vector<Note> notes = callable_->warnings;
    if (reference_ && !has_code(notes, "unwatched_include")) {
      std::ranges::copy_if(reference_->warnings, std::back_inserter(notes),
                           [](const Note& note) { return note.code == "unwatched_include"; });
    }
    if (weakness_) notes.push_back({"weak_check", "weak check: " + *weakness_});
    if (stray_work_) {
      notes.push_back({kStrayWorkCode,
                       "the function leaves work running on other streams or threads, which the "
                       "timer misses; make the call, or the stream that it is given, wait for "
                       "them"});
    }
    return notes;
  }

  [[nodiscard]] std::optional<CompilerInfo> compiler() const override {
    return callable_->compiler;
  }

  [[nodiscard]] std::optional<PythonInfo> python() const override {
    std::optional<PythonInfo> info = callable_->python;
    std::optional<PythonInfo> more = reference_ ? reference_->python : std::nullopt;
    if (!info || !more) return info ? info : more;
    info->packages.merge(more->packages);
    std::ranges::move(more->unwatched_files, std::back_inserter(info->unwatched_files));
    for (const auto& [name, hash] : more->modules) {
      if (info->modules.emplace(name, hash).first->second != hash)
        info->modules.emplace(name + " (reference)", hash);
    }
    return info;
  }

  [[nodiscard]] std::optional<double> first_call_seconds() const override {
    return callable_->first_call_seconds;
  }

  std::string launch_hash() override {
    std::string text = callable_->describe();
    if (text.empty()) return "";
    for (const Operand& operand : operands_) text += "\n" + operand.describe();
    return content_hash(text + (recipe_.blocks_host ? "\nblocks_host" : ""));
  }

 private:
  [[nodiscard]] bool uses_other_streams() const { return stray_work_ || allows_other_streams_; }

  void make_unchecked_calls() {
    if (callable_->unchecked_calls == 0) return;
    for (int i = 0; i < callable_->unchecked_calls; ++i) run_alone(*callable_);
    for (Operand& operand : operands_) operand.check_untouched(recipe_.routine.entries());
  }

  // The launch that follows a new draw is not timed. It brings the buffers back into the caches
  // just as this kernel leaves them, which no read by the harness could do for a CPU's threads.
  void slide_on(std::size_t launches, LaunchMode mode) {
    const bool is_graph = mode == LaunchMode::graph;  // It replays the same addresses.
    const std::size_t wanted = is_graph ? launches + 1 : std::max(launches + 2, kFewestInDraw);
    if (!is_graph && inputs_.launches_left() > launches) return;
    inputs_.draw_anew(wanted);
    reset();
    launch();
  }

  // A function may store an input's address in its first call. Then it is wrong when that input is
  // displaced, and still right when only the address that it is given moves.
  void pin_kept_addresses() {
    if (!recipe_.is_checked() || !inputs_.are_drawn()) return;
    use_draw(Draw::Kind::suite, 1);
    const bool follows = is_right();
    use_suite_inputs();
    for (Operand& operand : operands_) {
      if (follows || !operand.moves()) continue;
      operand.extend(1);
      operand.slide_to(1);
      if (is_right()) operand.pin();
      operand.slide_to(0);
    }
  }

  bool is_right() {
    return is_right([this] { callable_->call(); });
  }

  bool is_right(const std::function<void()>& call) try {
    poison_outputs();
    reset();
    call();
    compare_outputs();
    return true;
  } catch (const CaseFailure& failure) {
    if (failure.kind() != Failure::wrong_result) throw;
    return false;
  }

  // The answer to a draw that was made for one sample is not known.
  Counters check_everything(Thoroughness thoroughness) {
    const bool is_known = inputs_.kind() != Draw::Kind::fresh;
    is_known ? read_checked_outputs() : finish_launch();
    for (Operand& operand : operands_) operand.check_untouched(recipe_.routine.entries());
    if (is_known) compare_what_was_read(thoroughness);
    return callable_->resources;
  }

  void use_draw(Draw::Kind kind, std::size_t displacement = 0) {
    finish_launch();
    renewal_.reset();
    inputs_.use(kind, displacement);
  }

  [[nodiscard]] bool has_second_draw() const { return reference_ && inputs_.are_drawn(); }

  // At once, so that a thread which outlives the call gets no time to finish.
  void read_checked_outputs() {
    finish_launch();
    answers_.read(inputs_.kind());
  }

  // The reference gets the second draw only after the kernel has, so its answer cannot be found.
  void compare_what_was_read(Thoroughness thoroughness) {
    const bool were_displaced = inputs_.are_displaced();
    if (inputs_.kind() == Draw::Kind::second && answers_.second.empty()) {
      inputs_.use(Draw::Kind::second);
      answers_.second = run_reference();
    }
    try {
      answers_.compare(inputs_.kind(), thoroughness, callable_->resources);
    } catch (const CaseFailure& failure) {
      if (!were_displaced) throw;
      throw CaseFailure(
          failure.kind(),
          fmt::format("{}; like a timed launch, this one found its random inputs moved by a "
                      "multiple of {} bytes, and no right answer in its outputs",
                      failure.what(), slide_stride(device_.info())));
    }
    if (recipe_.is_checked()) ++checked_launches_;
  }

  void require_same_from_reference(const Outputs& found) {
    const Outputs expected = outputs_of(*reference_);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (expected[i].empty()) continue;
      if (const auto mismatch = answers_.mismatch(i, found[i], expected[i])) {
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

  void restore_for(Callable& callable) {
    for (Operand& operand : operands_) operand.restore();
    callable.prepare();
    holder_of_outputs_ = &callable;
  }

  // Before any operand is read.
  void finish_launch() {
    device_.synchronize();
    Callable* const holder = std::exchange(holder_of_outputs_, nullptr);
    if (holder == nullptr) return;
    holder->fetch_outputs();
    holder->forget_outputs();
    stream_.synchronize();
  }

  void run_alone(Callable& callable) {
    inputs_.slide_over(1);
    restore_for(callable);
    device_.synchronize();
    callable.call();
    finish_launch();
  }

  Outputs outputs_of(Callable& callable) {
    poison_outputs();
    run_alone(callable);
    return read_outputs();
  }

  Outputs run_reference() {
    for (Operand& operand : operands_) operand.poison(true);
    try {
      run_alone(*reference_);
    } catch (const CaseFailure& failure) {
      throw CaseFailure(failure.kind(), fmt::format("in the reference, {}", failure.what()));
    }
    Outputs expected = read_outputs();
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

  Outputs read_outputs() {
    Outputs outputs(operands_.size());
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
    callable_->fetch_outputs();
    const Outputs early = read_outputs();
    std::this_thread::sleep_for(kPause);
    finish_launch();
    return early != read_outputs();
  }

  const KernelRecipe& recipe_;
  Device& device_;
  Stream& stream_;
  std::vector<Operand> operands_;
  Binder binder_;
  Inputs inputs_;
  Answers answers_;
  std::int64_t checked_launches_ = 0;
  std::unique_ptr<Callable> callable_;
  std::unique_ptr<Callable> reference_;
  Callable* holder_of_outputs_ = nullptr;  // If it may have newer ones than the operands.
  std::optional<Renewal> renewal_;
  TimedLaunches timed_;
  std::optional<Rewrite> next_rewrite_;
  bool stray_work_ = false;
  bool allows_other_streams_ = false;
  std::optional<std::string> weakness_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Definition& definition, TensorFiles& files,
                                  const Params& params, Device& device, Stream& stream) {
  return std::make_unique<UserTrial>(definition, files, params, device, stream);
}

}  // namespace gpubench::user_kernel
