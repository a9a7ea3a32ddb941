// A trial of code that might remember its answers, so the harness changes what its launches find.
#pragma once

#include <cstdint>
#include <functional>

#include "core/safetensors.h"
#include "model/measure_settings.h"
#include "model/python_info.h"
#include "workload/workload.h"

namespace gpubench {

enum class Variation : std::uint8_t {
  poison,  // Outputs lose the answer of the launch before.
  scale,   // Floating-point inputs are multiplied. They are then not the data that was asked for.
};

// How timed launches get random inputs that no earlier launch has had.
enum class Renewal : std::uint8_t {
  slide,    // Each launch's inputs start a little way from the last one's, so caches stay warm.
  rewrite,  // Each sample gets poisoned outputs and a new draw. A large one reuses old values.
  generate  // Likewise, but every value is new, however long that takes.
};

// It starts with the inputs that the suite describes. No member but `launch` is timed.
class VariedTrial : public Trial {
 public:
  // In place of `reset` before a sample, and before a graph is captured. Each of the launches gets
  // random inputs of its own. Unless those are being renewed, the last gets the current ones.
  virtual void prepare_sample(int launches, LaunchMode mode) = 0;
  [[nodiscard]] virtual int most_launches_per_sample() const = 0;
  // In place of Stream::capture, since a graph may have to keep what its launches allocated.
  virtual std::unique_ptr<Graph> capture(const std::function<void()>& launches) = 0;
  // The timer will see every stream, so work on others is no fault.
  virtual void allow_other_streams() = 0;

  // False if it would change nothing, or show nothing that another variation or a check does not.
  [[nodiscard]] virtual bool is_worth_varying(Variation variation) = 0;
  // Rewrites the buffers with new values, or with those that they have. Both move the same bytes,
  // so that only the values can make the next launch quicker or slower.
  virtual void rewrite(Variation variation, bool anew) = 0;
  virtual void renew_inputs(Renewal renewal) = 0;
  // Whether launches would still find values that earlier ones had, though in other places.
  [[nodiscard]] virtual bool reuses_values(Renewal renewal) const = 0;
  // Like `rewrite`, for the random inputs that the next sample is given. Of a large one, it
  // rewrites only that share.
  virtual void rewrite_next_sample(double share, bool anew) = 0;

  // These end all of the above, and set inputs whose answer is known. No other variation gives
  // the second draw; where its answer cannot be known, it is the suite's inputs again.
  virtual void use_suite_inputs() = 0;
  virtual void use_second_draw() = 0;
  // Either of those, for one launch that looks like a timed one: `place` picks one of the addresses
  // that timed launches get, and the outputs hold poison only if theirs do.
  virtual void prepare_checked_launch(bool on_second_draw, std::size_t place) = 0;
  // The part of `check_outputs` that is cheap enough to repeat: it looks at outputs alone.
  virtual void compare_outputs() = 0;
  [[nodiscard]] virtual bool is_checked() const = 0;
  // How many launches' outputs have been compared with the right answer.
  [[nodiscard]] virtual std::int64_t checked_launches() const = 0;
  // The output that failed the latest comparison, and its expected values. Valid until the next.
  [[nodiscard]] virtual std::vector<TensorView> mismatched_tensors() const { return {}; }

  // What these find is thrown as CaseFailure, or appears in `warnings`. They overwrite the outputs.
  virtual void check_inputs_are_read() = 0;
  virtual void look_for_stray_work() = 0;
  // Checks a launch whose inputs arrive just before it, by the stream. `behind_blocker` must hold
  // the stream while it calls its argument.
  using BehindBlocker = std::function<void(const std::function<void()>&)>;
  virtual bool is_right_on_late_inputs(const BehindBlocker& behind_blocker) = 0;

  [[nodiscard]] virtual std::optional<PythonInfo> python() const = 0;
  [[nodiscard]] virtual std::optional<double> first_call_seconds() const = 0;
};

}  // namespace gpubench
