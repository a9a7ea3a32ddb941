// `each`, sizes relative to the device, and the GPU that a case runs on.
#include "suite/device_choice.h"
#include "suite/known_devices.h"
#include "suite/plan.h"
#include "suite_helpers.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

Plan plan_on(std::string_view models, std::string_view selection, const std::string& keys,
             const CaseFilter& filter = {}) {
  const Machine machine = assume_machine(models);
  const Suite suite = suite_of(benchmark("memcpy", keys));
  return make_plan(suite, expand_suite(suite, filter), DeviceChoice(selection).select(machine),
                   machine, filter);
}

// "0>1 on cuda:0", or why it is skipped.
Texts routes_of(const Plan& plan) {
  Texts routes;
  for (const Case& item : plan.cases) {
    const auto end = [&](const char* name) {
      return item.params.has(name) ? to_text(*item.params.find(name)) : "";
    };
    routes.push_back(item.reason ? item.reason->message
                                 : fmt::format("{}>{} on {}", end("src"), end("dst"),
                                               plan.devices[item.device].id));
  }
  return routes;
}

constexpr const char* kThree = "h100,h100,h100";
constexpr const char* kPairs = "params: {direction: peer, src: each, dst: each}";

TEST(Each, IsEveryPairOnceOnTheGpuThatIssuesIt) {
  for (const char* selection : {"", "all"}) {
    const Plan plan = plan_on(kThree, selection, kPairs);
    EXPECT_THAT(routes_of(plan), ElementsAre("0>1 on cuda:0", "0>2 on cuda:0", "1>0 on cuda:1",
                                             "1>2 on cuda:1", "2>0 on cuda:2", "2>1 on cuda:2"));
    EXPECT_EQ(plan.cases[2].id, "memcpy/direction=peer/dst=0/src=1");
    EXPECT_THAT(plan.cases[3].other_gpus, ElementsAre(2));
  }
  EXPECT_THAT(routes_of(plan_on(kThree, "",
                                "params: {direction: peer, src: 1, dst: each, initiator: dst}")),
              ElementsAre("1>0 on cuda:0", "1>2 on cuda:2"));
}

TEST(Each, KeepsToASelectionOfSeveral) {
  EXPECT_THAT(routes_of(plan_on(kThree, "cuda:2,cuda:1", kPairs)),
              ElementsAre("2>1 on cuda:2", "1>2 on cuda:1"));
}

TEST(Each, LeavesASkipWhereThereIsNoPair) {
  EXPECT_THAT(routes_of(plan_on("h100", "", kPairs)),
              ElementsAre(HasSubstr("needs 2 GPUs; found 1")));
  EXPECT_THAT(routes_of(plan_on("h100,t4", "", kPairs)),
              ElementsAre(HasSubstr("no peer access"), HasSubstr("no peer access")));
  EXPECT_THAT(routes_of(plan_on("h100", "", "params: {direction: h2d, dst: 3}")),
              ElementsAre("this copy needs GPU 3; found 1 GPU"));
}

TEST(Each, NamesTheOneGpuOfAHostCopyAsEitherEnd) {
  EXPECT_THAT(routes_of(plan_on("h100,t4", "", "params: {direction: [h2d, d2h], dst: each}")),
              ElementsAre("> on cuda:0", "> on cuda:0", "> on cuda:1", "> on cuda:1"));
}

TEST(Each, IsFilteredAsWrittenAndAsRun) {
  EXPECT_THAT(routes_of(plan_on(kThree, "", kPairs, {.include = {"*dst=0/src=2"}})),
              ElementsAre("2>0 on cuda:2"));
  EXPECT_THAT(plan_on(kThree, "", kPairs, {.include = {"*src=each"}, .exclude = {"*dst=1*"}}).cases,
              SizeIs(4));
  EXPECT_THROW(plan_on(kThree, "", kPairs, {.include = {"*src=7"}}), CouldNotTell);
}

TEST(Each, MeetsExpectationsAboutOnePair) {
  const Plan plan =
      plan_on("h100,h100", "",
              std::string(kPairs) + "\n  expect: {where: {src: 1}, bandwidth: '> 1 GB/s'}");
  EXPECT_THAT(plan.cases[0].expectations, SizeIs(0));
  EXPECT_THAT(plan.cases[1].expectations, SizeIs(1));
}

TEST(Expect, EachCaseGetsTheEntriesThatItMeetsInTheirOrder) {
  const Plan plan = plan_on("t4", "", R"(params: {bytes: [1, 2, 3], src_offset: [1, 2]}
  expect:
  - {where: {src_offset: [2, 1, 2], bytes: [3, 1]}, time: '< 1 s'}
  - {where: {bytes: 2, src_offset: 2}, time: '< 2 s'}
  - {device: '*H100*', time: '< 3 s'}
  - {time: '< 4 s'}
  - {where: {bytes: {from: 2, to: 900, step: 1}, direction: d2d}, time: '< 5 s'}
  - {where: {src_offset: 1, bytes: [1, 2]}, time: '< 6 s'})");
  Texts limits;
  for (const Case& item : plan.cases) {
    std::string& own = limits.emplace_back();
    for (const Expectation& each : item.expectations) own += each.text[2];
  }
  EXPECT_THAT(limits, ElementsAre("146", "14", "456", "245", "145", "145"));
}

TEST(Expect, AWhereMustMeetOneCaseWithAllItsParameters) {
  const auto suite = [](const char* where) {
    return benchmark("memcpy",
                     fmt::format("cases: [{{bytes: 1, src_offset: 1}}, {{bytes: 2, src_offset: 2}}]"
                                 "\n  expect: {{where: {}, time: '< 1 s'}}",
                                 where));
  };
  EXPECT_THAT(cases_of(suite("{bytes: [2, 7], src_offset: [2, 8, 9]}")), SizeIs(2));
  for (const char* where :
       {"{bytes: 1, src_offset: 2}", "{bytes: [1, 7], src_offset: [2, 8, 9]}"}) {
    EXPECT_THAT(refusal_of(suite(where)), HasSubstr("no case of this benchmark matches"));
  }
}

TEST(Expect, ACaseHasALimitedNumberOfEntries) {
  const auto entries = [](int count, const char* device) {
    std::string keys = "expect:";
    while (count-- > 0) keys += fmt::format("\n  - {{device: '{}', time: '< 1 s'}}", device);
    return plan_on("t4", "", keys).cases.front().expectations;
  };
  EXPECT_THAT(entries(100, "*T4*"), SizeIs(100));
  EXPECT_THAT(error_from([&] { entries(101, "*T4*"); }), HasSubstr("limit of 100 entries"));
  EXPECT_THAT(entries(101, "*H100*"), SizeIs(10));
}

TEST(Patterns, CountTheFlowsThatTheyTime) {
  const auto flows = [](const char* params) {
    const Case item =
        plan_on(kThree, "", fmt::format("params: {{bytes: 1000, {}}}", params)).cases[0];
    if (item.reason) return item.reason->code.text();
    return fmt::format("{} of {}: {}", item.work.counted_flows, item.work.flows,
                       item.work.counted_bytes());
  };
  EXPECT_EQ(flows("direction: h2d, bidirectional: true"), "1 of 2: 1000");
  EXPECT_EQ(flows("direction: peer, bidirectional: true, timed: all"), "2 of 2: 2000");
  EXPECT_EQ(flows("direction: d2h, pattern: all_to_one, bidirectional: true"), "1 of 6: 1000");
  EXPECT_EQ(flows("direction: peer, pattern: one_to_all"), "2 of 2: 2000");
  EXPECT_EQ(flows("direction: peer, pattern: all_to_one, timed: one"), "1 of 2: 1000");
  EXPECT_EQ(flows("direction: peer, pattern: all, bidirectional: true"), "6 of 6: 6000");
  EXPECT_EQ(flows("pattern: all, timed: all"), "3 of 3: 6000");
  EXPECT_EQ(flows("direction: h2d, pattern: all_to_one"), "unsupported");
  EXPECT_EQ(flows("direction: h2d, bidirectional: true, host_memory: pageable"), "unsupported");
  EXPECT_EQ(flows("direction: h2d, bidirectional: true, mode: sync"), "unsupported");
}

TEST(Patterns, SayWhichGpusTheyLeaveOut) {
  const Case item =
      plan_on("h100,t4,h100", "", "params: {direction: peer, pattern: one_to_all}").cases[0];
  EXPECT_EQ(item.params.text("gpus"), "0,2");
  EXPECT_THAT(item.warnings.at(0).message, HasSubstr("no peer access to GPU 1"));
}

std::vector<std::int64_t> mebibytes_of(const Plan& plan) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(plan.cases.size());
  for (const Case& item : plan.cases) sizes.push_back(item.params.integer("bytes") >> 20U);
  return sizes;
}

TEST(RelativeSizes, BecomeEachDevicesOwnUnderOneId) {
  const Plan plan = plan_on("h100,t4", "all", "params: {bytes: [4xLLC, 0.25 * memory, llc]}");
  EXPECT_THAT(mebibytes_of(plan), ElementsAre(200, 20'480, 50, 16, 3840, 4));
  EXPECT_EQ(plan.cases[3].id, "memcpy/bytes=4 x llc");
  EXPECT_EQ(plan.cases[4].id, "memcpy/bytes=25% of memory");
}

TEST(RelativeSizes, MayEndARange) {
  const Plan plan =
      plan_on("t4", "", "params: {bytes: [2MiB, {from: 1MiB, to: 4 x llc, times: 2}]}");
  EXPECT_THAT(mebibytes_of(plan), ElementsAre(2, 1, 4, 8, 16));
  EXPECT_EQ(plan.cases[4].id, "memcpy/bytes=16MiB");
  EXPECT_THAT(mebibytes_of(plan_on("t4", "", "params: {bytes: {from: llc, to: 12MiB, step: llc}}")),
              ElementsAre(4, 8, 12));
  EXPECT_THAT(error_from([] { plan_on("t4", "", "params: {bytes: {from: 1, to: llc, step: 1}}"); }),
              HasSubstr("over the limit"));
}

TEST(RelativeSizes, AreSkippedWhereTheyAreNotKnown) {
  for (const char* size : {"4 x llc", "{from: 1, to: llc, times: 2}"}) {
    EXPECT_THAT(routes_of(plan_on("bi-v150", "", fmt::format("params: {{bytes: {}}}", size))),
                ElementsAre(HasSubstr("last-level cache is not known")));
  }
  EXPECT_THAT(routes_of(plan_on("t4", "", "params: {bytes: {from: 1GiB, to: llc, times: 2}}")),
              ElementsAre(HasSubstr("the range is empty")));
}

TEST(RelativeSizes, ThatAreMisspeltShowTheRightForm) {
  for (const char* size : {"4 x l2", "50%", "four x llc", "4 llc", "50% of ram"}) {
    EXPECT_THAT(refusal_of(benchmark("memcpy", fmt::format("params: {{bytes: {}}}", size))),
                HasSubstr("'4 x llc' or '50% of memory'"));
  }
  EXPECT_THAT(refusal_of(benchmark("memcpy", "params: {bytes: -1 x llc}")), HasSubstr("factor"));
}

TEST(Footprints, ThatFitInCacheSaySo) {
  const auto code = [](const char* params, const char* cache) {
    const Plan plan =
        plan_on("t4", "", fmt::format("params: {{{}}}\n  measure: {{cache: {}}}", params, cache));
    return plan.cases[0].warnings.empty() ? "" : plan.cases[0].warnings[0].code.text();
  };
  EXPECT_EQ(code("bytes: 2MiB", "warm"), "fits_in_cache");
  EXPECT_EQ(code("bytes: 2MiB", "cold"), "fits_in_cache");
  EXPECT_EQ(code("bytes: 3MiB", "warm"), "partly_in_cache");
  EXPECT_EQ(code("bytes: 3MiB", "cold"), "partly_in_cache");
  EXPECT_EQ(code("bytes: 4 x llc", "warm"), "");
  EXPECT_EQ(code("bytes: 1MiB, direction: h2d", "warm"), "");
}

TEST(ManagedMemory, IsNeverBatchedAndMustFitTheDevice) {
  const Plan plan = plan_on("t4", "",
                            "params: {direction: h2d, host_memory: managed, bytes: [1MiB, 8GiB]}\n"
                            "  measure: {cache: warm, launches_per_sample: 16}");
  EXPECT_EQ(plan.cases[0].measure.launches_per_sample, 1);
  EXPECT_THAT(routes_of(plan)[1], HasSubstr("needs 16.0 GiB of memory"));
}

}  // namespace
}  // namespace gpubench::test
