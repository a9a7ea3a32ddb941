#include "run/run_state.h"

#include <gmock/gmock.h>

#include "run/forecast.h"
#include "run/outcome.h"

namespace gpubench {
namespace {

RunState state_of(std::size_t cases, int rounds) {
  return RunState({.plan = {.devices = {{}},
                            .cases = std::vector(cases, Case{.measure = {.rounds = rounds}})}});
}

RoundReport timed_by(TimerKind timer, int launches = 1) {
  return {.round = {.samples = {1}, .method = {.timer = timer, .launches_per_sample = launches}}};
}

TEST(RunState, LaterRoundsRepeatTheFirstOnesChoices) {
  RunState state = state_of(1, 3);
  EXPECT_TRUE(state.next_request(0).verify_before);
  state.record(0, timed_by(TimerKind::globaltimer, 40));
  const RoundRequest second = state.next_request(0);
  EXPECT_EQ(second.settings.timer, TimerKind::globaltimer);
  EXPECT_EQ(second.settings.launches_per_sample, 40);
  EXPECT_FALSE(second.verify_before || second.verify_after);
  state.record(0, timed_by(TimerKind::globaltimer, 40));
  EXPECT_TRUE(state.next_request(0).verify_after);
}

TEST(RunState, AChangeOfTimerVoidsEarlierRounds) {
  RunState state = state_of(1, 3);
  state.record(0, timed_by(TimerKind::event));
  state.record(0, timed_by(TimerKind::event));
  state.record(0, timed_by(TimerKind::globaltimer));
  EXPECT_EQ(state.rounds_left(0), 2);
}

TEST(RunState, ALateFailureTakesTheEarlierTimesWithIt) {
  RunState state = state_of(2, 2);
  state.record(0, timed_by(TimerKind::event));
  state.fail(0, {"wrong_result", "no"});
  state.fail(1, {"out_of_memory", "no"});
  const Results results = std::move(state).close(std::nullopt);
  EXPECT_TRUE(results.measurement_of(0).rounds.empty());
  EXPECT_EQ(judge(results).status, ExitStatus::case_failed);
}

TEST(RunState, OfSeparateRunsKeepsTheUsualTimerAndRetriesWhatHadNoTime) {
  const auto one_round = [](TimerKind timer) {
    return Measurement{.rounds = {timed_by(timer).round}};
  };
  const Case no_time{.status = Status::skipped, .reason = out_of_time_note()};
  RunState state = RunState::from_first_round(
      {.plan = {.devices = {{}}, .cases = {Case{}, no_time, no_time, Case{}}},
       .measurements = {one_round(TimerKind::event), {}, {}, one_round(TimerKind::event)}});
  state.merge(0, {}, one_round(TimerKind::event));
  state.merge(0, {}, one_round(TimerKind::globaltimer));
  state.merge(1, {}, one_round(TimerKind::event));
  state.merge(1, no_time, {});
  state.merge(3, {.status = Status::failed, .reason = Note{"wrong_result", "no"}}, {});

  const Results results = std::move(state).close(std::nullopt);
  const auto outcome = [&](std::size_t index) {
    return std::pair(results.plan.cases[index].status, results.measurement_of(index).rounds.size());
  };
  EXPECT_THAT(outcome(0), testing::Pair(Status::ok, 2));
  EXPECT_THAT(outcome(1), testing::Pair(Status::ok, 1));
  EXPECT_THAT(outcome(2), testing::Pair(Status::skipped, 0));
  EXPECT_THAT(outcome(3), testing::Pair(Status::failed, 0));
  EXPECT_FALSE(results.complete);
}

TEST(RunState, SamplesAreRationedInALargeSuite) {
  EXPECT_EQ(state_of(10, 5).next_request(0).allowance.samples, 2000);
  EXPECT_EQ(state_of(10'000, 5).next_request(0).allowance.samples, 159);
}

TEST(Forecast, CasesThatHaveNotRunAreTakenToBeAverage) {
  Forecast forecast(3);
  for (std::size_t index = 0; index < 3; ++index) forecast.update(index, 2);
  EXPECT_FALSE(forecast.rest());
  forecast.update(0, 1, Cost{.whole = 1, .least = 0.5});
  forecast.update(1, 1, Cost{.whole = 3, .least = 0.5});
  EXPECT_EQ(forecast.rest().value_or(Cost{}).whole, 1 + 3 + (2 * 2));
  forecast.update(1, 0);
  EXPECT_EQ(forecast.rest().value_or(Cost{}).least, 1.5);
  EXPECT_EQ(forecast.rounds_left(), 3);
}

}  // namespace
}  // namespace gpubench
