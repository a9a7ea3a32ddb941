// How the CPU's kernels share work between threads, at sizes that are large enough for them to.
#include "kernels/common/work_queues.h"
#include "rnn_fixture.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;

std::vector<std::int64_t> take_up_to(std::size_t count, WorkRound& round) {
  std::vector<std::int64_t> taken;
  while (taken.size() < count) {
    const std::optional<WorkRound::Task> task = round.take();
    if (!task) break;
    taken.push_back(task->index);
  }
  return taken;
}

TEST(WorkRound, AQuickThreadTakesItsNeighboursTasksFromTheFarEnd) {
  std::vector<WorkQueue> queues(2);
  // Three rounds use each count again.
  for (const bool backwards : {false, true, false}) {
    WorkRound slow(queues.data(), {.rank = 1, .size = 2}, 7, backwards);
    const std::vector<std::int64_t> early = take_up_to(2, slow);
    WorkRound quick(queues.data(), {.rank = 0, .size = 2}, 7, backwards);
    EXPECT_THAT(early, backwards ? ElementsAre(6, 5) : ElementsAre(3, 4));
    EXPECT_THAT(take_up_to(9, quick),
                backwards ? ElementsAre(2, 1, 0, 3, 4) : ElementsAre(0, 1, 2, 6, 5));
    EXPECT_FALSE(slow.take());
  }
}

TEST(WorkRound, KeepsToItsOwnShareWithoutQueues) {
  WorkRound round(nullptr, {.rank = 1, .size = 3}, 10, true);
  EXPECT_THAT(take_up_to(9, round), ElementsAre(5, 4, 3));
}

TEST(WorkRound, GivesOutEachTaskOnceInARace) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 40;
  std::vector<WorkQueue> queues(kThreads);
  std::vector<std::atomic<int>> times_taken(kRounds);
  run_team(kThreads, [&](TeamMember member) {
    for (int tasks = 1; tasks <= kRounds; ++tasks) {
      WorkRound round(queues.data(), member, tasks, tasks % 3 == 0);
      while (const std::optional<WorkRound::Task> task = round.take()) ++times_taken[task->index];
      member.barrier();
    }
  });
  for (int task = 0; task < kRounds; ++task) EXPECT_EQ(times_taken[task], kRounds - task);
}

class CpuTeams : public OnEachDevice {
 protected:
  void verify_on(int threads, const Workload& workload, const Params& params) {
    EXPECT_NO_THROW(prepare(workload, with(params, {{"threads", threads}}))->verify())
        << describe(params);
  }
};

TEST_P(CpuTeams, RnnIsRightWhenThreadsTakeWholeSequences) {
  verify_on(3, rnn_relu::workload(),
            with(shape(9, 11, 70, 67), {{"bidirectional", true}, {"has_h0", true}}));
}

// The depth is in two unequal slices, which every other step takes backwards. Two threads take
// whole panels, and three take parts of them.
TEST_P(CpuTeams, RnnIsRightWhenThreadsShareSlicesOfTheDepth) {
  for (const int threads : {2, 3})
    verify_on(threads, rnn_relu::workload(), with(shape(2, 11, 1030, 1030), {{"has_h0", true}}));
}

TEST_P(CpuTeams, StreamIsExactWhenThreadsTakePieces) {
  for (const char* op : {"triad", "dot"}) {
    verify_on(2, stream_workload::workload(),
              {{"op", op}, {"bytes", (std::int64_t{8} << 20U) + 1000}});
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, CpuTeams,
                         testing::Values(hwy::SupportedAndGeneratedTargets().front()),
                         OnEachDevice::name);

}  // namespace
}  // namespace gpubench::test
