// One round of one case: prepare, choose, verify, warm up, sample, and check again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/sampling.h"
#include "measure/turns.h"
#include "model/case.h"
#include "model/python_info.h"
#include "model/soak.h"
#include "workload/workload.h"

namespace gpubench {

struct RoundRequest {
  std::string id;
  std::string mismatch_folder;  // Where to save a wrong output, if anywhere.
  std::string workload;
  std::optional<KernelRecipe> recipe;
  std::string kernel_hash;  // What the recipe's files must still hash to.
  Params params;
  MeasureSettings settings;
  int round = 0;  // How many the case has had.
  BlockerKind surest_blocker = BlockerKind::flag;
  Allowance allowance;
  // From poisoned outputs. What the timed launches left is checked in every round.
  bool verify_before = true;
  bool verify_after = true;
  // Every launch must get wholly new values, since an earlier round gained from old ones.
  bool needs_new_values = false;
  // With workers on other GPUs: they start together, and none idles until all are done.
  bool in_step = false;
  bool in_turns = false;   // In lock step with other workers, once it has its own samples.
  Params partners_choice;  // The alternative that one of those chose for the same case.
  std::optional<double> soak_seconds;  // In place of a round: see burn_in.
};

// For the first round of a case.
RoundRequest request_for(const Case& item);

struct RoundReport {
  Round round;
  Counters counters;  // From verifying before.
  Params chosen;      // The fastest of the trial's alternatives.
  std::vector<Note> warnings;
  std::string launch_hash;  // Given with the counters.
  std::optional<CompilerInfo> compiler;
  std::optional<PythonInfo> python;
  std::optional<Soak> soak;  // And nothing else, if that was asked for.
};

// Whether it asked for that, or found it necessary.
bool had_new_values(const RoundReport& report);

// Returns when the other workers have come as far, and calls `keep_busy` until then.
using Meeting = std::function<void(const std::function<void()>& keep_busy)>;

// Changes to the next timer if `auto` chose one that proves unsound. A request that is `in_step`
// meets twice: before warming up, and after sampling. Throws CaseFailure.
RoundReport measure_case(DeviceSession& session, const Workload& workload,
                         const RoundRequest& request, const Meeting& meet = {},
                         const AwaitTurn& await_turn = {});

// Its first step.
std::unique_ptr<Trial> prepare_trial(DeviceSession& session, const Workload& workload,
                                     const Params& params, const Needs& needs);

// One timer's account of a wait whose length is known.
struct TimerCheck {
  TimerKind timer = TimerKind::host;
  Calibration calibration;
  double waited = 0;
  double measured = 0;
  std::string fault;  // Empty if it gave readings.
};

// Those that need nothing but the driver.
std::vector<TimerKind> timers_of(const DeviceInfo& device);
std::vector<TimerCheck> check_timers(DeviceSession& session, std::span<const TimerKind> timers);

}  // namespace gpubench
