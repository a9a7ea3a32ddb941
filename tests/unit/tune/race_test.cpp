#include "commands/tune/race.h"

#include <cmath>
#include <set>

#include "core/random.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using tune::CandidateResult;
using tune::CandidateStatus;
using tune::Effort;

constexpr int kRoundSamples = 100;

// Each process has a speed of its own, and each sample 2% of noise.
class Simulated final : public tune::CandidateRunner {
 public:
  Simulated(std::vector<double> times, std::uint64_t seed)
      : times_(std::move(times)), random_(seed) {}

  void start_afresh() override { process_ = std::exp(0.05 * random_.normal()); }

  Round visit(std::size_t candidate, const Effort& effort) override {
    if (effort.is_last && fail_at_the_end.contains(candidate))
      throw CaseFailure(Failure::wrong_result, "wrong");
    const double wanted =
        effort.kind == Effort::Kind::round ? kRoundSamples : effort.share * 5 * kRoundSamples;
    Round round;
    round.samples.resize(static_cast<std::size_t>(std::max(1.0, wanted)));
    for (double& sample : round.samples)
      sample = times_[candidate] * process_ * std::exp(0.02 * random_.normal());
    samples += round.samples.size();
    return round;
  }

  std::vector<CandidateResult> race() { return tune::race(*this, times_.size(), {}, 1); }

  std::set<std::size_t> fail_at_the_end;
  std::size_t samples = 0;

 private:
  std::vector<double> times_;
  Random random_;
  double process_ = 1;
};

std::ptrdiff_t winner_of(const std::vector<CandidateResult>& results) {
  EXPECT_EQ(std::ranges::count(results, CandidateStatus::winner, &CandidateResult::status), 1);
  return std::ranges::find(results, CandidateStatus::winner, &CandidateResult::status) -
         results.begin();
}

// The hardest field: any other choice is just over 1% slower.
TEST(Race, FindsTheBestOfThirtyTwoAtAThirdOfTheSamples) {
  int found = 0;
  for (int seed = 0; seed < 200; ++seed) {
    std::vector<double> times(32, 1.0101);
    times[seed % 32] = 1;
    Simulated candidate_runner(times, seed);
    found += winner_of(candidate_runner.race()) == seed % 32 ? 1 : 0;
    EXPECT_LE(candidate_runner.samples, 32 * 5 * kRoundSamples / 3);
  }
  EXPECT_GE(found, 190);
}

TEST(Race, DropsClearLosersAfterOneScreening) {
  const std::vector<CandidateResult> results = Simulated({2, 1, 3, 1.5, 4, 5, 6, 7}, 1).race();
  EXPECT_EQ(winner_of(results), 1);
  EXPECT_EQ(results[3].status, CandidateStatus::slower);
  EXPECT_EQ(results[0].status, CandidateStatus::dropped);
  EXPECT_EQ(results[0].samples, 26);
  EXPECT_NEAR(results[0].ratio.value_or(0), 2, 0.05);
}

TEST(Race, RarelyCallsAnEqualSlower) {
  std::ptrdiff_t slower = 0;
  for (int seed = 0; seed < 100; ++seed) {
    slower += std::ranges::count(Simulated({1, 1}, seed).race(), CandidateStatus::slower,
                                 &CandidateResult::status);
  }
  EXPECT_LE(slower, 5);
}

TEST(Race, NeverLetsAnImpossibleTimeWin) {
  const std::vector<CandidateResult> results = Simulated({-1, 0, NAN, 2, 1}, 1).race();
  EXPECT_EQ(winner_of(results), 4);
  for (const std::size_t bad : {0, 1, 2}) EXPECT_EQ(results[bad].status, CandidateStatus::failed);
}

TEST(Race, RecallsTheDroppedIfEveryFinalistFails) {
  Simulated candidate_runner({1, 2, 4, 3, 5, 6, 7}, 1);
  candidate_runner.fail_at_the_end = {0, 1};
  EXPECT_EQ(winner_of(candidate_runner.race()), 3);
}

}  // namespace
}  // namespace gpubench::test
