#include "commands/tune/race.h"

#include <cmath>
#include <set>

#include "core/random.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using tune::CandidateStatus;
using tune::Effort;
using tune::Placing;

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

  std::vector<Placing> race() { return tune::race(*this, times_.size(), {}, 1); }

  std::set<std::size_t> fail_at_the_end;
  std::size_t samples = 0;

 private:
  std::vector<double> times_;
  Random random_;
  double process_ = 1;
};

std::ptrdiff_t winner_of(const std::vector<Placing>& placings) {
  EXPECT_EQ(std::ranges::count(placings, CandidateStatus::winner, &Placing::standing), 1);
  return std::ranges::find(placings, CandidateStatus::winner, &Placing::standing) -
         placings.begin();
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
  const std::vector<Placing> placings = Simulated({2, 1, 3, 1.5, 4, 5, 6, 7}, 1).race();
  EXPECT_EQ(winner_of(placings), 1);
  EXPECT_EQ(placings[3].standing, CandidateStatus::slower);
  EXPECT_EQ(placings[0].standing, CandidateStatus::dropped);
  EXPECT_EQ(placings[0].samples, 26);
  EXPECT_NEAR(placings[0].ratio.value_or(0), 2, 0.05);
}

TEST(Race, RarelyCallsAnEqualSlower) {
  std::ptrdiff_t slower = 0;
  for (int seed = 0; seed < 100; ++seed) {
    slower += std::ranges::count(Simulated({1, 1}, seed).race(), CandidateStatus::slower,
                                 &Placing::standing);
  }
  EXPECT_LE(slower, 5);
}

TEST(Race, NeverLetsAnImpossibleTimeWin) {
  const std::vector<Placing> placings = Simulated({-1, 0, NAN, 2, 1}, 1).race();
  EXPECT_EQ(winner_of(placings), 4);
  for (const std::size_t bad : {0, 1, 2})
    EXPECT_EQ(placings[bad].standing, CandidateStatus::failed);
}

TEST(Race, RecallsTheDroppedIfEveryFinalistFails) {
  Simulated candidate_runner({1, 2, 4, 3, 5, 6, 7}, 1);
  candidate_runner.fail_at_the_end = {0, 1};
  EXPECT_EQ(winner_of(candidate_runner.race()), 3);
}

}  // namespace
}  // namespace gpubench::test
