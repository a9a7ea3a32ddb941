#include "commands/reproduce/claims/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims {
namespace {

constexpr std::size_t kLongestCommand = 4096;
constexpr std::size_t kMostPending = 64;

// A pipe, a redirection, the next command or a comment.
bool ends_arguments(const std::string& word) {
  return contains("|>;&#(", word.substr(0, 1)) || word.starts_with("2>") || word.starts_with("1>");
}

bool has_prompt(std::string_view line) {
  static const Pattern prompt(R"((?:\(\S+\) )?(?:\S+@\S+(?: \S+\])? ?[$#%]|\$) )");
  return line.substr(0, 200).find_first_of("$@") != std::string_view::npos && prompt.match(line);
}

// Whether the words before a program are what a shell takes, and not prose.
bool is_shell(const std::vector<std::string>& before) {
  constexpr auto kStarts =
      names("+", "#", "%", "sudo", "time", "env", "cd", "for", "do", "numactl", "taskset", "mpirun",
            "mpiexec", "srun", "docker", "podman", "singularity", "apptainer", "kubectl", "ssh");
  return before.empty() || std::ranges::count(kStarts, before.front()) > 0 ||
         before.front().find_first_of("=/") != std::string::npos ||
         (before.size() == 1 && before.front().ends_with(':'));
}

bool starts_with_option(std::string_view line) {
  const std::size_t dashes = line.find_first_not_of('-');
  return (dashes == 1 || dashes == 2) && is_alphanumeric(line[dashes]) && !is_digit(line[dashes]);
}

}  // namespace

std::optional<Command> Command::in(std::string_view line, const std::vector<std::string>& programs,
                                   const std::vector<std::string>& presets) {
  if (std::ranges::none_of(programs, [&](const auto& name) { return contains(line, name); }))
    return std::nullopt;
  const std::vector<std::string> words = words_of(line, " \"'");
  const auto is_program = [&](std::string_view word) {
    if (word.ends_with(".exe")) word.remove_suffix(4);
    return std::ranges::any_of(programs, [&](const auto& name) { return word.ends_with(name); });
  };
  const auto may_follow = [&](const std::string& word) {
    return word.starts_with('-') || ends_arguments(word) ||
           std::ranges::any_of(presets, [&](const auto& name) { return word.starts_with(name); });
  };
  std::optional<Command> found;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto next = word + 1;
    if (!is_program(*word) || (next != words.end() && !may_follow(*next))) continue;
    const auto end = std::find_if(next, words.end(), ends_arguments);
    Command& command = found.emplace();
    command.known_ = true;
    command.before_.assign(words.begin(), word);
    command.program_ = *word;
    command.arguments_.assign(next, end);
    if (const auto file = std::find(end, words.end(), ">"); words.end() - file > 1) {
      command.output_file_ = file[1];
    }
    // In "cd nvbandwidth && ./nvbandwidth -b 64", it is the second that runs.
    if (next == words.end() || *next != "&&") break;
  }
  return found;
}

bool Command::has(Spellings spellings) const {
  return std::ranges::find_first_of(arguments_, spellings) != arguments_.end();
}

std::string Command::value(Spellings spellings) const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    for (const std::string_view option : spellings) {
      if (!arguments_[i].starts_with(option)) continue;
      std::string rest = arguments_[i].substr(option.size());
      if (rest.empty()) return i + 1 < arguments_.size() ? arguments_[i + 1] : "";
      if (rest[0] == '=') return rest.substr(1);
      if (is_digit(rest[0])) return rest;
    }
  }
  return "";
}

std::optional<std::int64_t> Command::count(Spellings spellings, std::int64_t most) const {
  const auto number = whole_number(value(spellings), most);
  return number == 0 ? std::nullopt : number;
}

std::vector<std::string> Command::values(Spellings spellings) const {
  std::vector<std::string> found;
  bool taking = false;
  for (const std::string& word : arguments_) {
    if (!word.starts_with('-')) {
      if (taking) found.push_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    taking = std::ranges::count(spellings, word.substr(0, equals)) > 0;
    if (taking && equals != std::string::npos) found.push_back(word.substr(equals + 1));
  }
  return found;
}

std::string Command::variable(std::string_view name) const {
  const std::string start = fmt::format("{}=", name);
  const auto found =
      std::ranges::find_if(before_, [&](const auto& word) { return word.starts_with(start); });
  return found == before_.end() ? "" : found->substr(start.size());
}

std::optional<std::int64_t> Command::processes(std::int64_t most) const {
  Command launcher;
  launcher.arguments_ = before_;
  for (const char* spelling : {"-np", "--np", "--ntasks", "-n"}) {
    if (const auto number = launcher.count({spelling}, most)) return number;
  }
  return std::nullopt;
}

std::string Command::memory_placement() const {
  Command numactl;
  numactl.arguments_.assign(
      std::ranges::find_if(before_, [](const auto& word) { return word.ends_with("numactl"); }),
      before_.end());
  if (numactl.arguments_.empty()) return "";
  const auto nodes = [](const std::string& list) {
    return index_from(list) ? "NUMA node " + list : "NUMA nodes " + in_quotes(list);
  };
  if (const std::string list = numactl.value({"--membind", "-m"}); !list.empty())
    return "bound to " + nodes(list);
  if (const std::string list = numactl.value({"--interleave", "-i"}); !list.empty())
    return "interleaved over " + nodes(list);
  if (const std::string list = numactl.value({"--preferred", "-p"}); !list.empty())
    return "preferably on " + nodes(list);
  if (const std::string list = numactl.value({"--cpunodebind", "-N"}); !list.empty())
    return "near its threads, on " + nodes(list);
  return "placed by numactl";
}

CommandLines::CommandLines(std::vector<std::string> programs, Collector& out,
                           std::vector<std::string> presets)
    : programs_(std::move(programs)), presets_(std::move(presets)), out_(out) {}

bool CommandLines::read(const Line& line) {
  if (line.tool != Tool::none) return false;
  if (!pending_.empty() && line.number == last_line_ + 1 && starts_with_option(line.text) &&
      last_text_.size() < kLongestCommand) {
    last_text_ += " " + line.text;
    last_line_ = line.number;
    pending_.back().command = Command::in(last_text_, programs_, presets_).value_or(Command());
    return true;
  }
  if (std::optional<Command> command = Command::in(line.text, programs_, presets_)) {
    add(line, std::move(*command));
    return true;
  }
  if (has_prompt(line.text)) {
    const std::string file = pending_.empty() ? "" : pending_.back().command.output_file_;
    if (file.empty() || !contains(line.text, file)) drop_pending("another command follows it");
    superseded_ = true;
  } else if (!pending_.empty() && pending_.back().in_sentence && contains(line.text, " ")) {
    drop_pending("it is in a sentence, and other text follows it");
  }
  return false;
}

void CommandLines::add(const Line& line, Command command) {
  const bool prompted = has_prompt(line.text);
  const bool in_sentence = !prompted && !is_shell(command.before_);
  const bool has_typed = !pending_.empty() && !pending_.back().in_sentence;
  if (in_sentence && (has_typed || command.arguments_.empty())) return;
  // A shell prints a command's output before its next prompt, unless that runs in the background.
  const bool at_once = last_text_.ends_with(" &");
  const bool bare = command.arguments_.empty() && !contains(line.text, "./");
  if (bare && has_typed && !prompted) return;
  if (!has_typed || pending_.back().bare || (prompted && !at_once)) pending_.clear();
  if (command.has({"--help", "-h", "--list"})) return;
  if (pending_.size() == kMostPending) pending_.pop_back();
  pending_.push_back({std::move(command), line.number, in_sentence, bare});
  last_text_ = line.text;
  last_line_ = line.number;
  if (in_sentence && line.text.ends_with('?')) {
    drop_pending("it is in a question");
  } else if (!in_sentence) {
    superseded_ = true;
  }
}

void CommandLines::drop_pending(std::string_view why) {
  for (const Pending& each : std::exchange(pending_, {})) {
    if (each.command.arguments_.empty()) continue;
    out_.notice(each.line, "this command's options are not used, since {}", why);
  }
}

const std::vector<Command>& CommandLines::candidates() {
  if (std::exchange(superseded_, false) || !pending_.empty()) {
    current_.clear();
    bool in_loop = false;
    for (Pending& each : std::exchange(pending_, {})) {
      in_loop = in_loop || std::ranges::any_of(each.command.arguments_, [](const auto& word) {
                  return contains(word, "$");
                });
      current_.push_back(std::move(each.command));
    }
    runs_left_ = in_loop ? std::numeric_limits<std::size_t>::max() : current_.size();
  }
  in_run_ = true;
  return current_;
}

Command CommandLines::take() {
  const std::vector<Command>& all = candidates();
  const auto is_like_first = [&](const Command& each) {
    return each.arguments_ == all.front().arguments_ &&
           each.memory_placement() == all.front().memory_placement();
  };
  return !all.empty() && std::ranges::all_of(all, is_like_first) ? all.front() : Command();
}

void CommandLines::end_run() {
  if (!std::exchange(in_run_, false) || runs_left_ == 0) return;
  --runs_left_;
  if (runs_left_ == 0) current_.clear();
}

}  // namespace gpubench::claims
