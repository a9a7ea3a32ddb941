#include "help_formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <map>

#include "kernels/builtin.h"
#include "model/measure_settings.h"
#include "output/formats.h"
#include "suite/known_devices.h"
#include "suite/shipped.h"

namespace gpubench {
namespace {

using Words = std::vector<std::string>;

std::string spaced(const auto& words) { return fmt::to_string(fmt::join(words, " ")); }

Words flags_of(const CLI::Option& option) {
  Words flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

Words flags_of(const CLI::App& command) {
  Words flags;
  for (const CLI::Option* option : command.get_options()) {
    std::ranges::move(flags_of(*option), std::back_inserter(flags));
  }
  return flags;
}

std::map<std::string, std::string> values_of_flags() {
  return {{"--device", "cpu gpu all cuda hip sycl"},
          {"--format", spaced(kEnumNames<Format>)},
          {"--timer", "auto " + spaced(kEnumNames<TimerKind>)},
          {"--assume", spaced(known_device_names())},
          {"--match", "median cell"}};
}

// Besides files.
std::string operands_of(const CLI::App& command) {
  if (command.get_option_no_throw("suite") != nullptr) return spaced(shipped_suites());
  if (command.get_name() != "workloads") return "";
  Words all;
  for (const Workload* workload : builtin_workloads()) all.emplace_back(workload->schema().name);
  return spaced(all);
}

// Shell code that sets `offered`, from `first`, `previous` and `current`.
std::string offer_words(const CLI::App& app) {
  Words commands;
  std::string cases;
  for (const auto& [flag, values] : values_of_flags()) {
    cases += fmt::format("    *' {} '*) offered='{}' ;;\n", flag, values);
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = commands.emplace_back(command->get_name());
    cases += fmt::format("    '{} '*' -'*) offered='{}' ;;\n", name, spaced(flags_of(*command)));
    const std::string operands = operands_of(*command);
    if (!operands.empty())
      cases += fmt::format("    '{0} {0} '*) offered='{1}' ;;\n", name, operands);
  }
  return fmt::format(
      "  local offered=''\n  case \"$first $previous $current\" in\n    ' '*) offered='{} --help "
      "--version' ;;\n{}  esac\n",
      spaced(commands), cases);
}

std::string bash_completion(const CLI::App& app) {
  return R"(_gpubench() {
  local first='' previous=$3 current=$2
  ((COMP_CWORD > 1)) && first=${COMP_WORDS[1]}
)" + offer_words(app) +
         R"(  mapfile -t COMPREPLY < <(
    compgen -W "$offered" -- "$current"
    [[ $first == "$previous" ]] && compgen -f -- "$current"
  )
}
complete -o default -o filenames -F _gpubench gpubench
)";
}

std::string zsh_completion(const CLI::App& app) {
  return R"(#compdef gpubench
  local first='' previous=$words[CURRENT-1] current=$words[CURRENT]
  ((CURRENT > 2)) && first=$words[2]
)" + offer_words(app) +
         R"(  compadd -- ${=offered}
  [[ -z $offered || $first == $previous ]] && _files
)";
}

std::string fish_completion(const CLI::App& app) {
  const auto quoted = [](const std::string& text) {
    std::string result = "'";
    for (const char c : text)
      result += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return result + "'";
  };
  const std::map<std::string, std::string> values = values_of_flags();
  std::string script;
  for (const CLI::App* command : app.get_subcommands({})) {
    script += fmt::format("complete -c gpubench -f -n __fish_use_subcommand -a {} -d {}\n",
                          command->get_name(), quoted(command->get_description()));
    const std::string start = fmt::format(
        "complete -c gpubench -n '__fish_seen_subcommand_from {}'", command->get_name());
    script += fmt::format("{} -a '{}'\n", start, operands_of(*command));
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        const auto known = values.find("--" + name);
        const std::string takes = option->get_expected_min() > 0 ? " -r" : "";
        script += fmt::format("{} -l {}{} -d {}\n", start, name,
                              known != values.end() ? " -x -a '" + known->second + "'" : takes,
                              quoted(option->get_description()));
      }
    }
  }
  return script;
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) escaped += c == '-' ? "\\-" : std::string{c};
  return escaped;
}

std::string man_page(const CLI::App& app) {
  std::string page = fmt::format(R"(.TH GPUBENCH 1 "" "gpubench {}"
.SH NAME
gpubench \- measure GPU kernels and copies, and gate on them
.SH SYNOPSIS
.B gpubench
.I COMMAND
[\fIFLAG\fR...]
.SH DESCRIPTION
{}
A suite is a YAML file, or one of these: {}.
.SH COMMANDS
)",
                                 GPUBENCH_VERSION, roff(app.get_description()),
                                 roff(fmt::to_string(fmt::join(shipped_suites(), ", "))));
  for (const CLI::App* command : app.get_subcommands({})) {
    page += fmt::format(".SS {}\n{}.\n", command->get_name(), roff(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      const Words flags = option->get_positional() ? Words{option->get_name()} : flags_of(*option);
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                          roff(fmt::to_string(fmt::join(flags, ", "))),
                          roff(option->get_expected_min() > 0 ? option->get_type_name() : ""),
                          roff(option->get_description()));
    }
  }
  return page + fmt::format(
                    ".SH EXIT STATUS\n{}\n.SH SEE ALSO\nThe manual is in share/doc/gpubench, "
                    "beside the program's folder.\n",
                    roff(kExitStatuses));
}

}  // namespace

std::string generate_help(const CLI::App& app, std::string_view format) {
  constexpr std::array kWriters{&man_page, &bash_completion, &zsh_completion, &fish_completion};
  return kWriters.at(choose(format, names("man", "bash", "zsh", "fish"), "format"))(app);
}

}  // namespace gpubench
