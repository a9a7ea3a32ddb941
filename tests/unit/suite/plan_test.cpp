// The capability gate, the choice of devices, and cases fitted to them.
#include "suite/plan.h"

#include "suite/device_choice.h"
#include "suite/known_devices.h"
#include "suite_helpers.h"

namespace gpubench::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

std::vector<DeviceInfo> assumed(std::string_view models) { return gpus_of(assume_machine(models)); }

DeviceInfo small_cpu() {
  return {.id = "cpu",
          .vendor = Vendor::cpu,
          .processors = 2,
          .host_memory_bytes = 1 << 30,
          .cache_bytes = 1 << 20};
}

Plan plan_of(const std::string& text, const std::vector<DeviceInfo>& devices) {
  const Suite suite = suite_of(text);
  return make_plan(suite, expand_suite(suite, {}), devices);
}

// What becomes of each case: "fp16", "bf16>fp16 as #1", "skipped too_large".
Texts fates_of(const Plan& plan) {
  Texts fates;
  for (const Case& item : plan.cases) {
    std::string& fate = fates.emplace_back();
    for (const Substitution& change : item.substitutions) fate += change.requested + ">";
    fate += item.params.has("dtype") ? item.params.text("dtype") : "ok";
    if (item.reason) fate = fmt::format("{} {}", name_of(item.status), item.reason->code.name());
    if (item.same_as) fate += fmt::format(" as #{}", *item.same_as);
    for (const Note& warning : item.warnings) fate += " " + warning.code.text();
  }
  return fates;
}

std::string three_dtypes(const char* policy) {
  return benchmark(
      "rnn_relu",
      fmt::format("params: {{dtype: [fp32, fp16, bf16]}}\n  on_unsupported: {}", policy));
}

TEST(Gate, EachGpuHasAtMostOneFamilyOfFp8) {
  using enum Support;
  for (const auto& [vendor, arch, standard, fnuz] :
       {std::tuple(Vendor::nvidia, "sm_86", emulated, absent),
        {Vendor::nvidia, "sm_89", native, absent},
        {Vendor::nvidia, "sm_120", native, absent},
        {Vendor::amd, "gfx90a", emulated, emulated},
        {Vendor::amd, "gfx942", absent, native},
        {Vendor::amd, "gfx950", native, absent},
        {Vendor::amd, "gfx1201", native, absent},
        {Vendor::intel, "pvc", absent, absent}}) {
    const DeviceInfo device{.vendor = vendor, .arch = arch};
    EXPECT_EQ(dtype_support(device, Dtype::fp8_e4m3), standard) << arch;
    EXPECT_EQ(dtype_support(device, Dtype::fp8_e5m2fnuz), fnuz) << arch;
  }
}

TEST(Gate, Bf16DependsOnTheVendorAndTheArchitectureTogether) {
  const auto expect = [](Vendor vendor, Support support, const Texts& architectures) {
    for (const std::string& arch : architectures) {
      const DeviceInfo device{.vendor = vendor, .arch = arch};
      EXPECT_EQ(dtype_support(device, Dtype::bf16), support) << arch;
      EXPECT_EQ(capability_notice(device), std::nullopt) << arch;
    }
  };
  expect(Vendor::nvidia, Support::emulated, {"sm_60", "sm_70", "sm_75"});
  expect(Vendor::nvidia, Support::native, {"sm_80", "sm_89", "sm_90", "sm_100", "sm_120"});
  expect(Vendor::iluvatar, Support::emulated, {"sm_71"});
  expect(Vendor::amd, Support::emulated, {"gfx906", "gfx90c", "gfx1030", "gfx1031", "gfx1032"});
  expect(Vendor::amd, Support::native, {"gfx908", "gfx90a:sramecc+:xnack-", "gfx942", "gfx1100"});
  expect(Vendor::amd, Support::native, {"gfx950", "gfx1101", "gfx1102", "gfx1103", "gfx1150"});
  expect(Vendor::amd, Support::native, {"gfx1151", "gfx1200", "gfx1201"});
  expect(Vendor::intel, Support::native, {"pvc", "pvc_vg", "acm_g10", "bmg_g21"});
  expect(Vendor::cpu, Support::native, {"avx2", ""});
}

TEST(Gate, WhatIsUnknownGetsACautiousAnswerAndANotice) {
  for (const DeviceInfo& device : {DeviceInfo{.vendor = Vendor::unknown, .arch = "sm_90"},
                                   DeviceInfo{.vendor = Vendor::iluvatar, .arch = "sm_90"},
                                   DeviceInfo{.vendor = Vendor::amd, .arch = "sm_90"},
                                   DeviceInfo{.vendor = Vendor::intel, .arch = "tgllp"},
                                   DeviceInfo{.vendor = Vendor::nvidia, .arch = "sm_"},
                                   DeviceInfo{.vendor = Vendor::nvidia}}) {
    EXPECT_THAT(capability_notice(device), Optional(HasSubstr("is unknown")));
    EXPECT_THAT(fates_of(plan_of(three_dtypes("substitute"), {device})),
                ElementsAre("fp32", "fp16", "bf16>fp16 as #1"));
  }
}

TEST(Gate, ASubstituteIsNativeAndOneThatTheWorkloadTakes) {
  const auto used = [](const DeviceInfo& device, Dtype dtype, OnUnsupported policy,
                       const auto& accepts) {
    return apply_dtype_policy(device, dtype, policy, accepts).dtype;
  };
  const DeviceInfo maxwell{.vendor = Vendor::nvidia, .arch = "sm_52"};
  const DeviceInfo iluvatar = assumed("bi-v150").at(0);
  const auto& all = kEnumNames<Dtype>;
  EXPECT_EQ(used(maxwell, Dtype::bf16, OnUnsupported::substitute, all), Dtype::fp32);
  EXPECT_EQ(used(maxwell, Dtype::fp16, OnUnsupported::substitute, names("fp16")), std::nullopt);
  EXPECT_EQ(used(iluvatar, Dtype::fp64, OnUnsupported::substitute, all), std::nullopt);
  EXPECT_EQ(used(iluvatar, Dtype::fp64, OnUnsupported::emulate, all), std::nullopt);
}

TEST(Planning, EveryRequestedCaseKeepsItsRowOnEachDevice) {
  const Plan plan = plan_of(three_dtypes("substitute"), assumed("h100,t4"));
  EXPECT_THAT(fates_of(plan),
              ElementsAre("fp32", "fp16", "bf16", "fp32", "fp16", "bf16>fp16 as #4"));
  const Case& last = plan.cases.back();
  EXPECT_EQ(last.id, "rnn_relu/dtype=bf16");
  EXPECT_EQ(last.device, 1);
  EXPECT_EQ(last.substitutions.at(0).reason,
            "Tesla T4 (sm_75) has no native bf16, which needs compute capability 8.0");
}

TEST(Planning, ASuiteMayChooseAnotherPolicy) {
  const auto third = [](const char* policy) {
    return fates_of(plan_of(three_dtypes(policy), assumed("t4"))).at(2);
  };
  EXPECT_EQ(third("skip"), "skipped unsupported_dtype");
  EXPECT_EQ(third("fail"), "failed unsupported_dtype");
  EXPECT_EQ(third("emulate"), "bf16 emulated_dtype");
}

TEST(Planning, SaysWhereOurKernelsOnlyEmulateADtypeThatTheDeviceHas) {
  DeviceInfo device = assumed("mi300x").at(0);
  EXPECT_EQ(fates_of(plan_of(three_dtypes("fail"), {device})).at(2), "bf16");
  device.tensor_core_dtypes.clear();
  for (const char* arch : {"gfx908", "gfx90a", "gfx942", "gfx1100", "gfx1151", "gfx1201"}) {
    device.arch = arch;
    EXPECT_THAT(fates_of(plan_of(three_dtypes("fail"), {device})),
                ElementsAre("fp32", "fp16", "bf16 emulated_dtype"))
        << arch;
  }
  device.arch = "gfx950";
  EXPECT_EQ(fates_of(plan_of(three_dtypes("fail"), {device})).at(2), "bf16");
  EXPECT_EQ(fates_of(plan_of(three_dtypes("emulate"), assumed("rx6800"))).at(2),
            "bf16 emulated_dtype");
  EXPECT_THAT(
      fates_of(plan_of(benchmark("stream", "params: {op: [copy, triad], dtype: bf16, bytes: 8GiB}"),
                       assumed("mi300x"))),
      ElementsAre("bf16", "bf16 emulated_dtype"));
}

TEST(Planning, TheSubstituteBorrowsButOnlyWithinItsBenchmark) {
  EXPECT_THAT(fates_of(plan_of(R"(benchmarks:
- {workload: rnn_relu, params: {dtype: [bf16, fp16]}}
- {workload: rnn_relu, name: alone, params: {dtype: bf16}})",
                               assumed("bi-v150"))),
              ElementsAre("bf16>fp16 as #1", "fp16", "bf16>fp16"));
}

TEST(Planning, AutoIsResolvedForTheDevice) {
  const Plan plan = plan_of(benchmark("cache_lookup", ""), {assumed("bi-v150").at(0), small_cpu()});
  EXPECT_EQ(plan.cases.at(0).params.integer("ways"), 64);
  EXPECT_FALSE(plan.cases[0].params.has("threads"));
  EXPECT_EQ(plan.cases.at(1).params.integer("threads"), 2);
}

TEST(Planning, WhatCannotRunIsSkippedWithTheFigures) {
  const auto reason = [](const char* params, const std::vector<DeviceInfo>& devices) {
    const Case item =
        plan_of(benchmark("memcpy", fmt::format("params: {{{}}}", params)), devices).cases.back();
    EXPECT_EQ(item.status, item.reason ? Status::skipped : Status::ok);
    return item.reason.value_or(Note{}).message;
  };
  EXPECT_THAT(reason("bytes: 7GiB", assumed("t4")), IsEmpty());
  EXPECT_EQ(reason("bytes: 8GiB", assumed("t4")),
            "needs 16.0 GiB of memory, and cuda:0 has 15.0 GiB");
  EXPECT_EQ(reason("bytes: 1GiB", {small_cpu()}),
            "needs 2.00 GiB of memory, and the host can spare 1.00 GiB");
  EXPECT_THAT(reason("direction: peer", assumed("h100")), HasSubstr("needs 2 GPUs; found 1"));
  EXPECT_THAT(reason("direction: peer", assumed("h100,h100")), IsEmpty());
  EXPECT_EQ(reason("direction: peer", assumed("h100,t4")), "GPU 1 has no peer access to GPU 0");
  EXPECT_THAT(reason("direction: h2d", {small_cpu()}), HasSubstr("need a GPU"));
}

TEST(Planning, TheLargestCaseThatASuiteMayWriteIsSkippedWithoutOverflow) {
  for (const Workload* workload : builtin_workloads()) {
    if (workload->schema().name == "launch_latency") continue;  // It has no size.
    if (workload->schema().takes_recipe) continue;
    std::string params;
    for (const ParamSpec& spec : workload->schema().params) {
      if (!spec.takes_range() || spec.name == "sets" || spec.is_method) continue;
      params += fmt::format("{}: {:.0f}, ", spec.name, spec.most);
    }
    const Plan plan = plan_of(benchmark(workload->schema().name, "params: {" + params + "}"),
                              {assumed("h100").at(0), small_cpu(), DeviceInfo{}});
    for (const Case& item : plan.cases) {
      EXPECT_EQ(item.status, Status::skipped) << item.id;
      EXPECT_GE(item.memory_bytes, 0x1p50) << item.id;
    }
  }
}

TEST(Planning, SettingsThatADeviceCannotHonourChangeWithAWarning) {
  const Plan plan =
      plan_of(benchmark("memcpy", "params: {threads: 3}\n  measure: {timer: event, launch: graph}"),
              {assumed("h100").at(0), small_cpu()});
  EXPECT_THAT(fates_of(plan),
              ElementsAre("ok", "ok timer_unavailable graph_unavailable oversubscribed"));
  EXPECT_EQ(plan.cases[0].measure.launch, LaunchMode::graph);
  EXPECT_EQ(plan.cases[1].measure.launch, LaunchMode::stream);
  EXPECT_EQ(plan.cases[1].measure.timer, TimerKind::host);

  std::vector<DeviceInfo> confidential = assumed("h100");
  confidential[0].confidential = true;
  EXPECT_EQ(plan_of(benchmark("memcpy", ""), confidential).cases.at(0).measure.timer,
            TimerKind::globaltimer);
}

TEST(Planning, TheEstimateCountsOnlyWhatIsMeasured) {
  const auto longest = [](const char* policy) {
    return estimate_duration(plan_of(three_dtypes(policy), assumed("t4"))).high;
  };
  EXPECT_EQ(longest("substitute"), longest("skip"));
  EXPECT_GT(longest("emulate"), longest("skip"));
}

Texts chosen(const char* list, Machine machine) {
  machine.push_back({.name = "cpu", .devices = {small_cpu()}});
  Texts ids;
  for (const DeviceInfo& device : DeviceChoice(list).select(machine)) ids.push_back(device.id);
  return ids;
}

TEST(ChoosingDevices, FollowsTheListWithoutRepeats) {
  const Machine machine = assume_machine("h100, T4, mi300x");
  EXPECT_THAT(chosen("", machine), ElementsAre("cuda:0"));
  EXPECT_THAT(chosen("CPU, gpu:2,cuda:1", machine), ElementsAre("cpu", "hip:0", "cuda:1"));
  EXPECT_THAT(chosen("hip,all", machine), ElementsAre("hip:0", "cuda:0", "cuda:1"));
  EXPECT_THAT(error_from<CouldNotTell>([&] { chosen("cuda:2", machine); }),
              AllOf(HasSubstr("--device cuda:2"), HasSubstr("cuda: 2 GPUs")));
  EXPECT_THROW(chosen("sycl", machine), CouldNotTell);
}

TEST(ChoosingDevices, ABrokenDriverIsNoReasonToTakeTheCpu) {
  Machine machine{{.name = "cuda", .state = BackendState::no_devices}};
  EXPECT_THAT(chosen("", machine), ElementsAre("cpu"));
  EXPECT_THROW(chosen("all", machine), CouldNotTell);
  machine[0] = {.name = "cuda", .state = BackendState::broken, .detail = "version mismatch"};
  EXPECT_THAT(error_from<CouldNotTell>([&] { chosen("", machine); }), HasSubstr("mismatch"));
  EXPECT_THAT(chosen("cpu", machine), ElementsAre("cpu"));
}

TEST(ChoosingDevices, GpusAreNotNumberedPastABrokenBackEnd) {
  Machine machine = assume_machine("t4, mi300x");
  machine.insert(machine.begin() + 1, {.name = "other", .state = BackendState::broken});
  EXPECT_THAT(chosen("", machine), ElementsAre("cuda:0"));
  EXPECT_THAT(chosen("hip", machine), ElementsAre("hip:0"));
  EXPECT_THROW(chosen("gpu:1", machine), CouldNotTell);
  EXPECT_THROW(chosen("all", machine), CouldNotTell);
  machine.erase(machine.begin());
  EXPECT_THAT(error_from<CouldNotTell>([&] { chosen("", machine); }), HasSubstr("--device hip:0"));
}

BackendReport sycl_with(bool gpu) {
  BackendReport report{.name = "sycl"};
  if (gpu) {
    report.devices.push_back(
        {.id = "sycl:0", .is_gpu = true, .runs_simt = true, .warp_sizes = {16, 32}});
  }
  report.devices.push_back(
      {.id = gpu ? "sycl:1" : "sycl:0", .runs_simt = true, .warp_sizes = {16, 32, 64}});
  return report;
}

TEST(ChoosingDevices, SyclsCpuIsTakenOnlyByName) {
  EXPECT_THAT(chosen("", {sycl_with(false)}), ElementsAre("cpu"));
  EXPECT_THROW(chosen("gpu", {sycl_with(false)}), CouldNotTell);
  EXPECT_THAT(chosen("sycl", {sycl_with(false)}), ElementsAre("sycl:0"));
  EXPECT_THAT(chosen("all,sycl", {sycl_with(true)}), ElementsAre("sycl:0"));
  EXPECT_THAT(chosen("SYCL:cpu", {sycl_with(true)}), ElementsAre("sycl:1"));
  const Machine machine{sycl_with(true), {.name = "cpu", .devices = {small_cpu()}}};
  EXPECT_THAT(DeviceChoice("").select_or_all(machine),
              ElementsAre(testing::Field(&DeviceInfo::id, "sycl:0"),
                          testing::Field(&DeviceInfo::id, "cpu")));
}

TEST(ChoosingDevices, OnlyTheBackEndsThatMatterAreAsked) {
  EXPECT_THAT(DeviceChoice("cpu,hip:1").backends(), ElementsAre("hip", "cpu"));
  EXPECT_EQ(DeviceChoice("gpu:1").backends(), all_backends());
  EXPECT_EQ(DeviceChoice("").backends(), all_backends());
}

TEST(ChoosingDevices, AWarpSizeMustBeOneThatTheDeviceOffers) {
  Machine machine = assume_machine("mi300x");
  machine.push_back(sycl_with(true));
  machine.push_back({.name = "cpu", .devices = {small_cpu()}});
  const auto lanes = [&](const char* list, int size) {
    return DeviceChoice(list, size).select(machine).front().warp_size;
  };
  EXPECT_EQ(lanes("sycl,cpu", 16), 16);
  EXPECT_EQ(lanes("sycl:cpu,hip", 64), 64);
  EXPECT_THAT(error_from<CouldNotTell>([&] { lanes("sycl", 64); }), HasSubstr("16, 32 lanes"));
  EXPECT_THAT(error_from<CouldNotTell>([&] { lanes("hip", 32); }),
              HasSubstr("hip:0 has warps of 64"));
  EXPECT_THAT(error_from<CouldNotTell>([&] { lanes("cpu", 32); }), HasSubstr("no warps"));
}

TEST(ChoosingDevices, AMistypedOneIsBadInput) {
  EXPECT_THAT(error_from([] { chosen("cdua:0", {}); }), HasSubstr("did you mean 'cuda'?"));
  EXPECT_THAT(error_from([] { assume_machine("h10"); }), HasSubstr("did you mean 'h100'?"));
  for (const char* list :
       {"gpu:", "gpu:-1", "gpu:1x", "all:0", "hip:cpu", "gpu,", "gpu:99999999999999999999"}) {
    EXPECT_THROW(chosen(list, {}), InputError) << list;
  }
}

}  // namespace
}  // namespace gpubench::test
