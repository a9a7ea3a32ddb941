#include "flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/tune/tuner.h"
#include "core/units.h"
#include "kernels/builtin.h"
#include "results/shards.h"
#include "run/context.h"
#include "suite/known_devices.h"
#include "suite/measure_keys.h"
#include "suite/shipped.h"

namespace gpubench {

Flag time_flag(std::string name, std::string help, std::function<void(double)> set) {
  return {std::move(name), "TIME", std::move(help),
          [set = std::move(set)](const std::string& text) {
            const double seconds = parse_seconds(text);
            if (seconds <= 0) throw InputError("it must be positive, but is " + in_quotes(text));
            set(seconds);
          }};
}

Flag count_flag(std::string name, int least, std::string help, std::function<void(int)> set) {
  return {std::move(name), "COUNT", std::move(help),
          [least, set = std::move(set)](const std::string& text) {
            const ParamSpec spec{.name = "it", .least = static_cast<double>(least), .most = 10'000};
            set(static_cast<int>(std::get<std::int64_t>(spec.parse(text))));
          }};
}

Flag share_flag(std::string name, std::string help, std::optional<double>& share) {
  return {std::move(name), "SHARE", std::move(help),
          [&share](const std::string& text) { share = parse_share(text, "it"); }};
}

Flag path_flag(std::string name, std::string type, std::string help, std::string& path) {
  Flag flag{std::move(name), std::move(type), std::move(help), [&path](const std::string& text) {
              // An unset variable in a script must not turn a gate off.
              if (text.empty()) throw InputError("it is empty");
              path = text;
            }};
  flag.once = true;
  return flag;
}

void add_filter_flags(Command& command, CaseFilter& filter) {
  command.add({"--filter", "GLOB", "Keep only cases whose id or benchmark matches; may repeat",
               &filter.include});
  command.add({"--exclude", "GLOB", "Leave out cases that match; may repeat", &filter.exclude});
}

void OutputFlags::add_to(Command& command, std::vector<Format> formats) {
  offered = std::move(formats);
  std::string help = "What goes to standard output: ";
  for (const Format each : offered) {
    if (each != offered.front()) help += each == offered.back() ? " or " : ", ";
    help += name_of(each);
  }
  command.add({"-o,--output", "FILE",
               "Also write this file, in the format of its ending; may repeat", &files});
  command.add({"--format", "NAME", help, &format});
}

Outputs OutputFlags::open(const std::optional<Shard>& shard) {
  const std::optional<Rank> rank = find_rank();
  for (std::string& file : files) file = name_output(file, rank, shard);
  return {files, format, offered};
}

void MeasureFlags::add_suite(Command& command) {
  command.add({"suite", "FILE", "A YAML file, or the name of a suite that ships", &suite})
      .required = true;
  add_filter_flags(command, plan.filter);
  add_overrides(command);
  command.add({"--no-skips", "", "A skipped case makes a run exit with 3", &plan.no_skips});
  add_devices(command, "the first GPU, or else the CPU");
}

void MeasureFlags::add_overrides(Command& command) {
  command.add(
      {"--set", "KEY=VALUE", "Set PARAM, BENCHMARK.PARAM or measure.KEY; may repeat",
       [this](const std::string& text) { plan.overrides.push_back({text, "--set " + text}); }});
  const auto add_shortcut = [&](const std::string& key, const char* type, const char* help) {
    command.add({"--" + key, type, help, [this, key](const std::string& text) {
                   plan.overrides.push_back({fmt::format("measure.{}={}", key, text), "--" + key});
                 }});
  };
  add_shortcut("timer", "NAME", "auto, event, globaltimer, host or cupti");
  add_shortcut("rounds", "COUNT", "How many fresh processes measure each case");
}

void MeasureFlags::add_devices(Command& command, const std::string& fallback) {
  command.add({"--device", "LIST",
               "A list of cpu, gpu, gpu:N, all, cuda:N, hip:N, sycl:N, sycl:cpu (default: " +
                   fallback + ")",
               [this](const std::string& text) {
                 // An unset variable in a script must not mean "whatever is there".
                 if (trim(text).empty()) throw InputError("it is empty");
                 plan.device += (plan.device.empty() ? "" : ",") + text;
               }});
  command.add({"--warp-size", "LANES",
               "Lanes in a warp, for a device that offers several sizes (SYCL)",
               [this](const std::string& text) {
                 plan.warp_size = 4 << choose(text, names("4", "8", "16", "32", "64"), "size");
               }});
  add_driver_timeout(command);
}

void MeasureFlags::add_driver_timeout(Command& command) {
  command.add(time_flag("--driver-timeout",
                        "How long a driver may take to list or open devices (default 60s)",
                        [this](double seconds) { run.driver_timeout = seconds; }));
}

void MeasureFlags::add_lock_timeout(Command& command) {
  command.add(time_flag("--lock-timeout",
                        "How long to wait for another run to leave the device (default 10min)",
                        [this](double seconds) { run.lock_timeout = seconds; }));
}

void MeasureFlags::add_time_limit(Command& command) {
  command.add(time_flag("--time-limit", "Bound the whole run, by sampling less",
                        [this](double seconds) { run.time_limit = seconds; }));
}

void MeasureFlags::add_case_selection(Command& command) {
  command.add({"--concurrent", "", "Measure the selected GPUs all at once, and not in turn",
               &plan.concurrent});
  command.add({"--shard", "I/N", "Take part I of N, for a job array; report merges the parts",
               [this](const std::string& text) { shard = parse_shard(text); }});
  command.add(path_flag("--tuned", "FILE", "Use the choices that tune stored there", tuned));
}

void MeasureFlags::resolve() {
  plan.suite = find_suite(suite);
  plan.tuned = tuned;
  plan.rank = find_rank();
}

Survey MeasureFlags::survey(Console& console) {
  if (assume.empty()) {
    return [this, &console](const BackendNames& backends) {
      const double timeout =
          std::min(run.driver_timeout, run.time_limit.value_or(run.driver_timeout));
      return surveyor.survey(backends, timeout, console);
    };
  }
  return [machine = at_location({"--assume"}, [&] { return assume_machine(assume); })](
             const BackendNames&) { return machine; };
}

Context MeasureFlags::context() const {
  Context read = read_context(plan.suite);
  read.seed = seed.value_or(read.seed);
  if (plan.rank) read.rank = plan.rank->number;
  return read;
}

PlannedSuite MeasureFlags::plan_run(Context& context, Console& console) {
  const std::vector<tune::Entry> entries =
      tuned.empty() ? std::vector<tune::Entry>() : tune::read_cache(tuned);
  PlannedSuite planned = plan_suite(plan, builtin_workloads(), survey(console), console);
  if (!tuned.empty()) tune::apply_choices(planned, entries, context.build, console);
  if (shard) context.shard = keep_shard(planned.plan, *shard, context);
  return planned;
}

void CompareFlags::add_to(Command& command) {
  for (const Flag& flag :
       {share_flag("--threshold",
                   "The smallest change that matters (default: each benchmark's own, or 3%)",
                   options.threshold),
        Flag{"--must-resolve", "SHARE|none",
             "Exit with 4 if a slowdown of this size cannot be excluded (default 50%)",
             [this](const std::string& text) {
               options.must_resolve = {.share = std::nullopt, .is_default = false};
               if (text != "none") options.must_resolve.share = parse_share(text, "it");
             }},
        Flag{"--allow-missing", "GLOB", "Cases that may be gone or newly skipped; may repeat",
             &options.allow_missing},
        Flag{"--allow-slower", "GLOB", "Cases that were meant to slow down or change; may repeat",
             &options.allow_slower},
        Flag{"--allow-empty-baseline", "", "Pass if the baseline folder holds nothing yet",
             &options.allow_empty_baseline},
        count_flag("--last", 1, "How many of a folder's runs to take (default 20)",
                   [this](int count) { last = count; }),
        Flag{"--across-devices", "", "Compare different device models on purpose",
             &options.across_devices}}) {
    command.add(flag).group = kGateGroup;
  }
}

}  // namespace gpubench
