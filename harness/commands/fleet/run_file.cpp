#include "commands/fleet/run_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/fleet/circumstances.h"
#include "core/dates.h"
#include "device/partitions.h"
#include "formats/read_results.h"
#include "model/consequences.h"
#include "results/expectations.h"
#include "workload/roles.h"

namespace gpubench::fleet {
namespace {

// Any launch may meet an interruption, however long.
double mean_but_for_one(const Round& round) {
  const std::vector<double> times = sorted(round.samples);
  return mean(std::span(times).first(std::max<std::size_t>(times.size() - 1, 1)));
}

namespace fs = std::filesystem;

std::string model_of(const DeviceInfo& device) {
  // A whole GPU with fewer multiprocessors than its peers is a fault, and not another model.
  const bool sized = device.mig || !device.is_gpu;
  const std::string part = sized ? counted(device.processors, "processor") : partition_kind(device);
  return fmt::format("{} ({}{}{})", device.name, device.backend, part.empty() ? "" : ", ", part);
}

std::string method_of(const Case& item) {
  const MeasureSettings& measure = item.measure;
  std::string text = fmt::format(
      "the {} timer, a {} cache, {} launches, the {}, version {}, {:g} bytes, {:g} FLOP",
      name_of(measure.timer), name_of(measure.cache), name_of(measure.launch),
      name_of(measure.statistic), item.workload_version, item.work.counted_bytes(),
      item.work.flop_count);
  for (const Substitution& change : item.substitutions) text += ", " + change.used;
  if (item.work.by_vendor_library) text += ", a vendor's library";
  if (item.workload == kUsersWorkload) text += ", " + item.kernel_hash;
  return text;
}

void read_link(Record& record, const Case& item, const DeviceInfo& device) {
  record.of_host = item.workload == "collective";
  record.of_many_gpus = record.of_host || find_param(item, ParamRole::gpu_set) != nullptr;
  const std::optional<std::int64_t> sender = integer_param(item, ParamRole::source_gpu);
  const std::optional<std::int64_t> receiver = integer_param(item, ParamRole::destination_gpu);
  if (!sender || !receiver || *sender == *receiver) return;
  record.sends = *sender == device.index;
  record.gpus_seen = device.gpu_count;
  record.partner = static_cast<int>(record.sends ? *receiver : *sender);
}

std::string manner_of(bool concurrent, const Context& context) {
  return fmt::format("{}{}", concurrent ? " (concurrent)" : "",
                     context.soak_seconds ? " (soaked)" : "");
}

Run run_of(const Results& results) {
  const Context& context = results.context;
  std::error_code error;
  Run run{.file = results.file,
          .host = context.host,
          .suite = results.plan.name,
          .manner = manner_of(std::ranges::any_of(results.plan.cases, &Case::concurrent), context),
          .shard = context.shard,
          .age = {context.date, fs::last_write_time(results.file, error)},
          .complete = results.complete};
  for (const std::string& word : context.command)
    run.command += run.command.empty() ? "gpubench" : " " + shell_quote(word);
  const std::vector<DeviceInfo>& devices = results.plan.devices;
  const auto gpus = std::ranges::count_if(devices, &DeviceInfo::is_gpu);
  const bool is_whole =
      context.gpus_masked ? !*context.gpus_masked : gpus > 1 && gpus == devices.front().gpu_count;
  if (is_whole && devices.front().is_gpu && !devices.front().mig &&
      devices.front().gpu_count >= gpus) {
    run.all_gpus = devices.front().gpu_count;
  }
  return run;
}

Record record_of(const Results& results, const CaseFigures& figures, Texts& texts) {
  const Case& item = *figures.item;
  const std::vector<Round>& rounds = figures.measurement->rounds;
  const std::string manner = manner_of(item.concurrent, results.context);
  const Note reason = item.reason.value_or(Note{});
  Record record{.id = texts.number_of(item.id + manner),
                .family = texts.number_of(id_without_gpus(item) + manner),
                .reason_code = texts.number_of(reason.code.text()),
                .message = texts.number_of(reason.message),
                .status = item.status,
                .unverified = item.is_unverified(),
                .wrong = item.status == Status::failed && consequence_of(reason.code).wrong_output,
                .rounds = static_cast<int>(rounds.size()),
                .threshold = item.threshold,
                .bytes = item.work.counted_bytes(),
                .loads = item.work.loads,
                .flop_count = item.work.flop_count};
  read_link(record, item, results.device_of(item));
  const std::optional<Summary>& summary = figures.summary;
  if (summary) {
    record.method = texts.number_of(method_of(item));
    record.seconds = summary->value;
    const std::vector<double> times = sorted(of_each_round(rounds, item.measure.statistic));
    const std::vector<double> means = sorted(of_each_round(rounds, Statistic::mean));
    record.mean = means[means.size() - std::min<std::size_t>(means.size(), 2)];
    record.fastest_round = times.front();
    for (const Round& round : rounds)
      record.slowest_round = std::max(record.slowest_round, mean_but_for_one(round));
    if (times.size() > 1) record.second_slowest_round = times[times.size() - 2];
    record.tick = rounds.front().calibration.tick / rounds.front().method.launches_per_sample /
                  summary->value;
  }
  for (const Expectation& expectation : item.expectations) {
    const ExpectationResult result = judge_expectation(expectation, figures);
    if (record.expectation.value_or(Fulfilment::met) != Fulfilment::met) continue;
    record.expectation = result.verdict;
    if (summary && result.verdict != Fulfilment::met)
      record.message = texts.number_of(result.message);
  }
  return record;
}

RunFile reduce(const Results& results, const FleetOptions& options) {
  RunFile file{.run = run_of(results)};
  for (std::size_t place = 0; place < results.plan.devices.size(); ++place) {
    DeviceInfo info = results.plan.devices[place];
    info.partition = partition_of(info);
    file.devices.push_back({.host = results.context.host,
                            .info = info,
                            .model = model_of(info),
                            .circumstances = {{0, circumstances_of(results, place)}}});
  }
  const Speedups speedups = find_speedups(results);
  const CaseFilter cleared{.include = options.cleared_cases};
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    const Case& item = results.plan.cases[index];
    Member& device = file.devices[item.device];
    Record record = record_of(results, figures_of(results, index, speedups), file.texts);
    record.case_cleared = !cleared.include.empty() && cleared.admits(item.id, item.benchmark);
    if (record.partner < 0 && !record.of_many_gpus) device.has_own_case = true;
    if (!options.filter.admits(item.id, item.benchmark)) continue;
    device.records.push_back(record);
    file.run.has_records = true;
  }
  return file;
}

}  // namespace

RunFile read_run_file(const fs::path& file, const FleetOptions& options) {
  try {
    const Results results = read_results(file, options.workloads);
    if (results.context.host.find(',') != std::string::npos)
      return {.problem = "it was merged from several hosts' shards; give the shards"};
    if (results.imported())
      return {.problem = "it is not gpubench's, but " + results.context.tool + "'s"};
    if (results.context.host.empty()) return {.problem = "it does not name its host"};
    if (is_in_the_future(results.context.date)) {  // It would outrank every retest.
      return {.problem = "it is dated in the future, so its host's clock or this one's is wrong"};
    }
    return reduce(results, options);
  } catch (const std::exception& error) {
    return {.problem = error.what()};
  }
}

}  // namespace gpubench::fleet
