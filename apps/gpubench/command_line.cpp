#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "commands.h"
#include "commands/report/output_names.h"
#include "core/units.h"
#include "help_formats.h"
#include "results/shards.h"
#include "suite/known_devices.h"
#include "suite/measure_keys.h"
#include "suite/shipped.h"

namespace gpubench {
namespace {

// Each value needs its flag, so that a list never swallows the suite's name.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help) {
  return command.add_option(flag, values, help)->allow_extra_args(false);
}

// Flags that repeat are applied from left to right.
CLI::Option* add_each(CLI::App& command, const std::string& flag, const std::string& help,
                      const std::function<void(const std::string&)>& apply) {
  return command.add_option_function<std::string>(flag, apply, help)->trigger_on_parse();
}

void add_time(CLI::App& command, const std::string& flag, auto& seconds, const std::string& help) {
  add_each(command, flag, help, [&seconds, flag](const std::string& text) {
    const double value = at_location({flag}, [&] { return parse_seconds(text); });
    if (value <= 0) throw InputError({flag}, "it must be positive, but is " + in_quotes(text));
    seconds = value;
  })->type_name("TIME");
}

void add_output_flags(CLI::App& command, Arguments& arguments, const std::string& formats) {
  add_list(command, "-o,--output", arguments.files,
           "Also write this file, in the format of its ending; may repeat")
      ->type_name("FILE");
  command.add_option("--format", arguments.format, "What goes to standard output: " + formats)
      ->type_name("NAME");
}

void add_driver_timeout(CLI::App& command, Arguments& arguments) {
  add_time(command, "--driver-timeout", arguments.run.driver_timeout,
           "How long a driver may take to list or open devices (default 60s)");
}

void add_device_flags(CLI::App& command, Arguments& arguments, const std::string& fallback) {
  std::string& devices = arguments.plan.device;
  add_each(
      command, "--device",
      "A list of cpu, gpu, gpu:N, all, cuda:N, hip:N, sycl:N, sycl:cpu (default: " + fallback + ")",
      [&devices](const std::string& text) {
        // An unset variable in a script must not mean "whatever is there".
        if (trim(text).empty()) throw InputError({"--device"}, "it is empty");
        devices += (devices.empty() ? "" : ",") + text;
      })
      ->type_name("LIST");
  add_each(command, "--warp-size", "Lanes in a warp, for a device that offers several sizes (SYCL)",
           [&arguments](const std::string& text) {
             constexpr auto kSizes = names("4", "8", "16", "32", "64");
             arguments.plan.warp_size =
                 at_location({"--warp-size"}, [&] { return 4 << choose(text, kSizes, "size"); });
           })
      ->type_name("LANES");
  add_driver_timeout(command, arguments);
}

void add_lock_timeout(CLI::App& command, Arguments& arguments) {
  add_time(command, "--lock-timeout", arguments.run.lock_timeout,
           "How long to wait for another run to leave the device (default 10min)");
}

void add_time_limit(CLI::App& command, Arguments& arguments) {
  add_time(command, "--time-limit", arguments.run.time_limit,
           "Bound the whole run, by sampling less");
}

void add_filter_flags(CLI::App& command, CaseFilter& filter) {
  add_list(command, "--filter", filter.include,
           "Keep only cases whose id or benchmark matches; may repeat")
      ->type_name("GLOB");
  add_list(command, "--exclude", filter.exclude, "Leave out cases that match; may repeat")
      ->type_name("GLOB");
}

void add_override_flags(CLI::App& command, PlanRequest& plan) {
  add_each(command, "--set", "Set PARAM, BENCHMARK.PARAM or measure.KEY; may repeat",
           [&plan](const std::string& text) { plan.overrides.push_back({text, "--set " + text}); })
      ->type_name("KEY=VALUE");
  const auto add_shortcut = [&](const std::string& key, const std::string& help) {
    return add_each(command, "--" + key, help, [&plan, key](const std::string& text) {
      plan.overrides.push_back({fmt::format("measure.{}={}", key, text), "--" + key});
    });
  };
  add_shortcut("timer", "auto, event, globaltimer or host")->type_name("NAME");
  add_shortcut("rounds", "How many fresh processes measure each case")->type_name("COUNT");
}

void add_suite_flags(CLI::App& command, Arguments& arguments, const std::string& formats) {
  PlanRequest& plan = arguments.plan;
  command.add_option("suite", plan.suite, "A YAML file, or the name of a suite that ships")
      ->type_name("FILE")
      ->required();
  add_filter_flags(command, plan.filter);
  add_override_flags(command, plan);
  command.add_flag("--no-skips", plan.no_skips, "A skipped case makes a run exit with 3");
  add_device_flags(command, arguments, "the first GPU, or else the CPU");
  add_output_flags(command, arguments, formats);
}

// An unset variable in a script must not turn a gate off.
CLI::Option* add_path(CLI::App& command, const std::string& flag, auto& path,
                      const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag,
          [&path, flag](const std::string& text) {
            if (text.empty()) throw InputError({flag}, "it is empty");
            path = text;
          },
          help)
      ->type_name("PATH");
}

CLI::Option* add_count(CLI::App& command, const std::string& flag, int least,
                       const std::string& help, const std::function<void(int)>& apply) {
  return add_each(command, flag, help,
                  [=](const std::string& text) {
                    const ParamSpec spec{
                        .name = "it", .least = static_cast<double>(least), .most = 10'000};
                    apply(static_cast<int>(std::get<std::int64_t>(
                        at_location({flag}, [&] { return spec.parse(text); }))));
                  })
      ->type_name("COUNT");
}

constexpr const char* kGateGroup = "Gate";

CLI::Option* add_share(CLI::App& command, const std::string& flag, std::optional<double>& share,
                       const char* help) {
  return add_each(command, flag, help,
                  [&share, flag](const std::string& text) {
                    share = at_location({flag}, [&] { return parse_share(text, "it"); });
                  })
      ->type_name("SHARE");
}

CLI::Option* add_must_resolve(CLI::App& command, MustResolve& must_resolve) {
  return add_each(command, "--must-resolve",
                  "Exit with 4 if a slowdown of this size cannot be excluded (default 50%)",
                  [&must_resolve](const std::string& text) {
                    must_resolve = {.share = std::nullopt, .is_default = false};
                    if (text == "none") return;
                    must_resolve.share =
                        at_location({"--must-resolve"}, [&] { return parse_share(text, "it"); });
                  })
      ->type_name("SHARE|none");
}

void add_compare_flags(CLI::App& command, GateArguments& gate) {
  for (CLI::Option* option :
       {add_share(command, "--threshold", gate.compare.threshold,
                  "The smallest change that matters (default: each benchmark's own, or 3%)"),
        add_must_resolve(command, gate.compare.must_resolve),
        add_list(command, "--allow-missing", gate.compare.allow_missing,
                 "Cases that may be gone or newly skipped; may repeat")
            ->type_name("GLOB"),
        add_count(command, "--last", 1, "How many of a folder's runs to take (default 20)",
                  [&gate](int count) { gate.last = count; }),
        command.add_flag("--across-devices", gate.compare.across_devices,
                         "Compare different device models on purpose")}) {
    option->group(kGateGroup);
  }
}

void add_gate_flags(CLI::App& run, GateArguments& gate) {
  CLI::Option* baseline = add_path(run, "--baseline", gate.baseline,
                                   "Judge the run against these results, or this folder of them");
  add_path(run, "--against", gate.old_side.suite,
           "Alternate with this older suite, and judge the pairs")
      ->excludes(baseline)
      ->group(kGateGroup);
  add_path(run, "--against-binary", gate.old_side.program, "The same, with this older gpubench")
      ->excludes(baseline)
      ->group(kGateGroup);
  baseline->group(kGateGroup);
  add_count(run, "--max-rounds", 2, "Rounds for a case in doubt (default: three times its own)",
            [&gate](int count) { gate.max_rounds = count; })
      ->group(kGateGroup);
  add_compare_flags(run, gate);
}

// Whoever gives one of these believes that the run is being judged.
void refuse_idle_gate_flags(const CLI::App& run, const GateArguments& gate) {
  if (gate.is_wanted()) return;
  for (const CLI::Option* option : run.get_options()) {
    if (option->get_group() != kGateGroup || option->count() == 0) continue;
    throw InputError(option->get_name() + " needs --baseline, --against or --against-binary");
  }
}

void add_reproduce_flags(CLI::App& command, Arguments& arguments) {
  ReproduceArguments& own = arguments.reproduce;
  add_path(command, "report", own.report,
           "A tool's output, - for standard input, or a name from the catalogue; none lists those")
      ->type_name("REPORT");
  command.add_flag("--dry-run", own.dry_run, "Only read the report; touch no device");
  add_path(command, "--emit", own.emit, "Save the equivalent suite, to edit and run")
      ->type_name("FILE");
  add_each(command, "--tolerance", "How far a figure may be from its claim (default 5%)",
           [&own](const std::string& text) {
             own.rules.tolerance = at_location({"--tolerance"}, [&] {
               return parse_real(text) == 0 ? 0 : parse_share(text, "it");
             });
           })
      ->type_name("SHARE");
  add_each(command, "--match",
           "Compare a matrix by its median and slowest cell (default), or by cell",
           [&own](const std::string& text) {
             own.rules.match = at_location(
                 {"--match"}, [&] { return parse_enum<reproduce::Match>(text, "way to match"); });
           })
      ->type_name("median|cell");
  add_filter_flags(command, arguments.plan.filter);
  add_override_flags(command, arguments.plan);
  add_device_flags(command, arguments, "the first GPU, or else the CPU; for a matrix, every GPU");
  add_time_limit(command, arguments);
  add_lock_timeout(command, arguments);
  add_output_flags(command, arguments, "table, json, csv or markdown");
}

void add_commands(CLI::App& app, Invocation& invocation) {
  Arguments& arguments = invocation.arguments;
  const auto add = [&](const char* name, auto* function, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&invocation, function] {
      invocation.command = function;
    });
  };

  CLI::App& run = add("run", run_command, "Measure a suite");
  add_suite_flags(run, arguments, "table, json, csv, markdown, html, junit or gbench");
  add_time_limit(run, arguments);
  run.add_flag("--resume", arguments.run.resume, "Continue an unfinished run that had the same -o");
  run.add_option("--seed", arguments.seed, "Repeat the order of cases of an earlier run");
  add_lock_timeout(run, arguments);
  add_time(run, "--soak", arguments.soak,
           "First load each device for this long with the heaviest case");
  add_gate_flags(run, arguments.gate);

  CLI::App& plan = add("plan", plan_command, "Show a suite's cases, substitutions and skips");
  add_suite_flags(plan, arguments, "table, json or csv");
  plan.add_option("--assume", arguments.assume,
                  fmt::format("Plan for devices that are not here: {}",
                              fmt::join(known_device_names(), ", ")))
      ->type_name("LIST");

  for (CLI::App* command : {&run, &plan}) {
    command->add_flag("--concurrent", arguments.plan.concurrent,
                      "Measure the selected GPUs all at once, and not in turn");
    add_each(*command, "--shard", "Take part I of N, for a job array; report merges the parts",
             [&arguments](const std::string& text) {
               arguments.shard = at_location({"--shard"}, [&] { return parse_shard(text); });
             })
        ->type_name("I/N");
    add_path(*command, "--tuned", arguments.plan.tuned, "Use the choices that tune stored there")
        ->type_name("FILE");
  }

  CLI::App& tune = add("tune", tune_command, "Pick and store the fastest variant of each case");
  add_suite_flags(tune, arguments, "table or json");
  add_path(tune, "--cache", arguments.cache, "The file of choices to add to; made if need be")
      ->type_name("FILE")
      ->required();
  tune.add_option("--seed", arguments.seed, "Repeat the order of candidates of an earlier tuning");
  add_lock_timeout(tune, arguments);

  CLI::App& compare = add("compare", compare_command, "Judge results against earlier ones");
  add_path(compare, "base", arguments.gate.baseline, "Results, or a folder of them")->required();
  add_path(compare, "new", arguments.gate.results,
           "Results, or a folder of several programs' results")
      ->required();
  add_filter_flags(compare, arguments.plan.filter);
  add_compare_flags(compare, arguments.gate);
  add_output_flags(compare, arguments, "table, json, csv, markdown, html or junit");

  CLI::App& accept = add("accept", accept_command, "Add a complete run to a baseline folder");
  add_path(accept, "results", arguments.gate.results, "The run")->required();
  add_path(accept, "--into", arguments.gate.baseline, "The folder; made if need be")->required();
  accept.add_flag("--reset", arguments.gate.reset, "Start this device model's baseline afresh");

  CLI::App& report = add("report", report_command, "Render stored results in any format");
  report
      .add_option("results", arguments.reported,
                  "JSON files of gpubench, Google Benchmark or nvbench, or folders of them")
      ->type_name("PATH")
      ->required();
  add_filter_flags(report, arguments.plan.filter);
  add_output_flags(report, arguments, "table, json, csv, markdown, html, junit or gbench");

  CLI::App& fleet = add("fleet", fleet_command, "Find the bad devices among many hosts' results");
  add_path(fleet, "folder", arguments.gate.results, "Results, also in folders within it")
      ->required();
  add_path(fleet, "--hosts", arguments.hosts, "The hosts that must be there, one to a line")
      ->type_name("FILE");
  add_share(fleet, "--threshold", arguments.gate.compare.threshold,
            "How much slower than its peers matters (default: each benchmark's own, or 3%)");
  add_list(fleet, "--clear", arguments.cleared_devices,
           "Forget the earlier wrong results of a retested card, by its UUID, serial number or "
           "HOST/cuda:N; may repeat")
      ->type_name("CARD");
  add_list(fleet, "--clear-case", arguments.cleared_cases,
           "Forget them on every retested card, for cases whose kernel was at fault; may repeat")
      ->type_name("GLOB");
  add_filter_flags(fleet, arguments.plan.filter);
  add_output_flags(fleet, arguments, "table, json or html");

  add_reproduce_flags(add("reproduce", reproduce_command, "Rerun a vendor's report, and judge it"),
                      arguments);

  CLI::App& devices = add("devices", devices_command, "List this machine's devices");
  add_driver_timeout(devices, arguments);
  add_output_flags(devices, arguments, "table or json");

  CLI::App& workloads = add("workloads", workloads_command, "List workloads and their parameters");
  workloads.add_option("name", arguments.workload, "Only this one");
  add_output_flags(workloads, arguments, "table or json");

  CLI::App& doctor = add("doctor", doctor_command, "Test this machine's back ends and timers");
  add_device_flags(doctor, arguments, "every GPU, and cpu");
  add_lock_timeout(doctor, arguments);
  add_output_flags(doctor, arguments, "table or json");
}

// What depends on the environment, or on several flags.
void settle(Arguments& arguments) {
  const GateArguments& gate = arguments.gate;
  if (arguments.shard && gate.is_wanted()) {
    throw InputError(
        "a shard cannot be judged by itself; merge the parts with report, and then use compare");
  }
  if (arguments.soak && gate.alternates())
    throw InputError("--soak cannot be used while two sides take turns");
  PlanRequest& plan = arguments.plan;
  plan.suite = find_suite(plan.suite);
  arguments.gate.old_side.suite = find_suite(gate.old_side.suite);
  plan.rank = find_rank();
  for (std::string& file : arguments.files) file = name_output(file, plan.rank, arguments.shard);
}

// CLI11 knows what it did not expect, but not what was probably meant.
void refuse_unknown_words(CLI::App& app) {
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) return;
  const std::string& word = extras.front();
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  std::vector<std::string> valid;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : (chosen.empty() ? app : *chosen.front()).get_options()) {
      for (const std::string& name : option->get_lnames()) valid.push_back("--" + name);
    }
  } else if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands({})) valid.push_back(command->get_name());
  } else {
    throw InputError(
        fmt::format("{} was not expected; put a pattern in quotes, so that the shell "
                    "does not expand it",
                    in_quotes(word)));
  }
  throw InputError(unknown_name(word.starts_with('-') ? "flag" : "command",
                                word.substr(0, word.find('=')),
                                std::vector<std::string_view>(valid.begin(), valid.end())));
}

}  // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
  Invocation invocation;
  CLI::App app("Measures GPU kernels and copies, and says when it does not know.", "gpubench");
  app.set_version_flag("--version", "gpubench " GPUBENCH_VERSION);
  app.require_subcommand(0, 1);
  app.allow_extras();
  app.footer([] {
    return fmt::format(
        "Suites that ship: {}.\nThey are in {}, with the schemas and examples.\n\n{}",
        fmt::join(shipped_suites(), ", "), shipped_folder().string(), kExitStatuses);
  });
  add_commands(app, invocation);
  std::string help_format;
  app.add_option("--generate", help_format,
                 "Print the man page, or completion for bash, zsh or fish")
      ->type_name("man|bash|zsh|fish");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    refuse_unknown_words(app);
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  refuse_unknown_words(app);
  if (!help_format.empty()) {
    std::cout << at_location({"--generate"}, [&] { return generate_help(app, help_format); });
    return {};
  }
  refuse_idle_gate_flags(*app.get_subcommand("run"), invocation.arguments.gate);
  if (invocation.command == nullptr) {
    std::cerr << app.help();
    throw InputError("no command was given");
  }
  settle(invocation.arguments);
  return invocation;
}

}  // namespace gpubench
