#include "run/profiling.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/backends.h"
#include "core/files.h"
#include "core/temporary_folder.h"
#include "device/library_places.h"
#include "device/python.h"
#include "measure/profiled_launch.h"
#include "run/host_threads.h"
#include "run/interruption.h"
#include "run/protocol.h"
#include "run/worker_process.h"

namespace gpubench {
namespace {

constexpr const char* kProfileRequest = "request.json";
constexpr const char* kProfileOutcome = "outcome.json";

std::string find_profiler(Profiler profiler) {
  const bool is_amds = profiler == Profiler::rocprofv3;
  const std::string_view name = name_of(profiler);
  const std::optional<std::filesystem::path> program =
      find_toolkit_program(is_amds ? Toolkit::rocm : Toolkit::cuda, name);
  if (program) return *program;
  throw CouldNotTell(fmt::format("{} was not found; put its folder on PATH", name));
}

// They record nothing until the process says so. An option that the user gives is left to them.
std::vector<std::string> options_for(Profiler profiler, const Case& item,
                                     const std::vector<std::string>& words) {
  std::vector<std::string> options;
  const auto add = [&](const std::string& option) {
    const std::string flag = option.substr(0, option.find('='));
    if (std::ranges::none_of(words,
                             [&](const std::string& word) { return word.starts_with(flag); }))
      options.push_back(option);
  };
  switch (profiler) {
    case Profiler::ncu:
      add("--profile-from-start=off");
      add(item.measure.cache == CacheState::cold ? "--cache-control=all" : "--cache-control=none");
      break;
    case Profiler::nsys:
      options = {"profile"};
      add("--capture-range=cudaProfilerApi");
      // By default, nsys would end the process before it has checked that launch.
      add("--capture-range-end=stop");
      break;
    case Profiler::rocprofv3:
      for (const char* option : {"--selected-regions", "--kernel-trace", "--marker-trace"})
        add(option);
  }
  options.insert(options.end(), words.begin(), words.end());
  if (profiler == Profiler::rocprofv3) options.emplace_back("--");
  return options;
}

void write_message(const std::filesystem::path& path, const std::string& json) {
  write_atomically(path, [&](std::ostream& out) { out << json; });
}

ProcessExit run_to_end(const std::vector<std::string>& command) {
  Process process(
      command, {.processors = processors_before_openmp_binding(), .signal_if_orphaned = SIGTERM});
  while (true) {
    if (const std::optional<ProcessExit> exit = process.wait_for(0.1)) return *exit;
    throw_if_interrupted();
  }
}

}  // namespace

void profile_case(const Case& item, const DeviceInfo& device, std::optional<Profiler> chosen,
                  const std::vector<std::string>& words, Observer& observer) {
  const Profiler profiler =
      chosen.value_or(device.backend == "hip" ? Profiler::rocprofv3 : Profiler::ncu);
  const std::string_view backend = profiler == Profiler::rocprofv3 ? "hip" : "cuda";
  if (device.backend != backend) {
    throw InputError(
        fmt::format("{} needs a {} device, and this is {}", name_of(profiler), backend, device.id));
  }
  const TemporaryFolder folder;
  write_message(folder.path() / kProfileRequest, to_json(CaseOnDevice{request_for(item), device}));
  std::vector<std::string> command = options_for(profiler, item, words);
  command.insert(command.begin(), find_profiler(profiler));
  std::vector<std::string> shown(command.size());
  std::ranges::transform(command, shown.begin(), shell_quote);
  observer.notice(fmt::format("profiling {} with {}", item.id, joined(shown, " ")));
  std::vector<std::string> profiled{kProfiledCommand, folder.path()};
  if (worker_kind_for(item).in_python) {
    profiled = python_command("", profiled);
  } else {
    profiled.insert(profiled.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  }
  command.insert(command.end(), profiled.begin(), profiled.end());
  const ProcessExit exit = run_to_end(command);

  // A profiler need not pass on the process's exit status.
  const std::optional<std::string> outcome = read_line(folder.path() / kProfileOutcome);
  if (outcome) {
    const JsonReader reader(*outcome, JsonRules::strict);
    if (const std::optional<JsonValue> failure = reader.top().find("failure"))
      throw CaseFailure(failure->as<Failure>(), reader.top().text_at("message"));
  }
  if (outcome && exit.status == 0) return;
  throw CouldNotTell(fmt::format("{} {}{}", name_of(profiler), exit.text(),
                                 outcome ? "" : " before the launch had been checked"));
}

void serve_profiler(const std::filesystem::path& folder, Workloads workloads) try {
  const JsonReader reader(read_file(folder / kProfileRequest, SIZE_MAX), JsonRules::strict);
  const auto [request, device] = reader.top().as<CaseOnDevice>();
  take_share_of_host();
  const Workload& named = find_workload(workloads, request.workload);
  const auto defined = request.recipe ? named.define(*request.recipe) : nullptr;
  if (defined && defined->code_hash(request.params) != request.kernel_hash)
    throw CaseFailure(Failure::input_changed, "its files have changed since it was planned");
  DeviceInfo watched = device;
  watched.watched_by = "gpubench profile";
  DeviceSession session(open_device(watched));
  launch_for_profiler(session, defined ? *defined : named, request);
  write_message(folder / kProfileOutcome, "{}");
} catch (const CaseFailure& failure) {
  const Failure kind = failure.kind();
  const std::string message = failure.what();
  write_message(folder / kProfileOutcome,
                json_object(field("failure", kind), field("message", message)));
}

}  // namespace gpubench
