#include <gmock/gmock.h>

#include <cmath>

#include "core/random.h"
#include "results/summary.h"
#include "results/warnings.h"

namespace gpubench {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Summary summary_of(const std::vector<Round>& rounds, const Case& item = {}) {
  return summarize(item, rounds).value_or(Summary{});
}

Interval interval_of(const std::vector<Round>& rounds) {
  return summary_of(rounds).interval.value_or(Interval{});
}

std::vector<std::string> codes_of(const std::vector<Note>& notes) {
  std::vector<std::string> codes(notes.size());
  std::ranges::transform(notes, codes.begin(), [](const Note& note) { return note.code.text(); });
  return codes;
}

TEST(Summary, ARoundWithManySamplesWeighsNoMore) {
  const std::vector<Round> rounds{
      {.samples = std::vector(97, 1.0)}, {.samples = {2}}, {.samples = {5, 7}}};
  const Summary summary = summary_of(rounds);
  EXPECT_EQ(summary.median, 2);
  EXPECT_EQ(summary.mean, 3);
  EXPECT_EQ(summary.max, 7);
  EXPECT_EQ(summary.p75, 1);
  EXPECT_EQ(summary.samples, 100);
  EXPECT_EQ(summary_of(rounds, {.measure = {.statistic = Statistic::min}}).value, 1);
  EXPECT_EQ(summary_of(rounds, {.measure = {.statistic = Statistic::mean}}).value, 3);
}

TEST(Summary, TheIntervalIsStudentsOverRounds) {
  // The logarithms are -0.1, 0 and 0.1, and t(0.975, 2) is 4.3027.
  const Interval interval =
      interval_of({{.samples = {std::exp(-0.1)}}, {.samples = {1}}, {.samples = {std::exp(0.1)}}});
  EXPECT_NEAR(std::log(interval.high), 4.3027 * 0.1 / std::sqrt(3), 1e-4);
  EXPECT_NEAR(interval.low * interval.high, 1, 1e-12);
  EXPECT_FALSE(summary_of({{.samples = {1, 2, 3}}}).interval);
}

TEST(Summary, RoundsThatAgreeExactlyAreKnownToATick) {
  const Round round{.samples = {10}, .method = {.launches_per_sample = 4}, .calibration = {1, 0}};
  EXPECT_EQ(interval_of({round, round}).high, 10.25);
}

TEST(Summary, TheIntervalCoversTheTruthDespiteNoiseBetweenProcesses) {
  constexpr int kTrials = 2000;
  Random random(1);
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Round> rounds(5);
    for (Round& round : rounds) {
      const double process = 0.02 * random.normal();
      for (int i = 0; i < 15; ++i) {
        round.samples.push_back(std::exp(process + (0.01 * random.normal())));
      }
    }
    const Interval interval = interval_of(rounds);
    covered += interval.low <= 1 && 1 <= interval.high ? 1 : 0;
  }
  EXPECT_NEAR(1.0 * covered / kTrials, 0.95, 0.015);
}

TEST(Summary, TheShareOfPeakIgnoresHowBytesAreCounted) {
  const Work work{.payload_bytes = 10,
                  .read_bytes = 10,
                  .written_bytes = 10,
                  .convention = ByteConvention::payload,
                  .peak_bytes_per_s = 40};
  const MetricInputs inputs = inputs_of(summary_of({{.samples = {2}}}, {.work = work}), work);
  EXPECT_EQ(metrics::kBandwidth.formula(inputs), 5);
  EXPECT_EQ(metrics::kShareOfPeak.formula(inputs), 0.25);
  EXPECT_FALSE(metrics::kCompute.formula(inputs));
}

TEST(MachineWarnings, SharingGovernorClocksAndLoad) {
  const auto codes = [](const Context& context, const DeviceInfo& device,
                        const std::vector<Round>& rounds) {
    return codes_of(machine_warnings(context, device, false, rounds));
  };
  EXPECT_THAT(codes({}, {.mig = true, .mps = true}, {}), ElementsAre("mig", "mps"));
  EXPECT_THAT(codes({.cpu_governor = "powersave"}, {}, {}), ElementsAre("cpu_governor"));
  EXPECT_THAT(codes({.cpu_governor = "performance"}, {}, {}), IsEmpty());
  EXPECT_THAT(codes({}, {}, {{.telemetry = {.clock_hz = 1.7e9}}, {.telemetry = {.clock_hz = 2e9}}}),
              ElementsAre("clock_varied"));
  EXPECT_THAT(codes({}, {}, {{.wall_seconds = 1, .preempted_seconds = 0.2}}),
              ElementsAre("host_busy"));
  EXPECT_THAT(codes({}, {}, {{.wall_seconds = 1, .preempted_seconds = 0.05}}), IsEmpty());
}

}  // namespace
}  // namespace gpubench
