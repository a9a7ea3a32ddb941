// A tool's command line, and which of a report's output it produced.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/lines.h"

namespace gpubench::claims {

class Command {
 public:
  using Spellings = std::initializer_list<std::string_view>;

  Command() = default;
  // Finds a word whose file name ends with one of `programs`, and takes the arguments after it.
  // They must start with an option or with one of `presets`.
  static std::optional<Command> in(std::string_view line, const std::vector<std::string>& programs,
                                   const std::vector<std::string>& presets = {});

  [[nodiscard]] bool is_known() const { return known_; }
  [[nodiscard]] const std::string& program() const { return program_; }
  [[nodiscard]] const std::vector<std::string>& arguments() const { return arguments_; }
  [[nodiscard]] bool has(Spellings spellings) const;
  // From `-b 64`, `-b64` or `--size=64`. Empty if it is absent.
  [[nodiscard]] std::string value(Spellings spellings) const;
  // From `-t a b -t c`.
  [[nodiscard]] std::vector<std::string> values(Spellings spellings) const;
  // As value(), if that is a number from 1 to `most`.
  [[nodiscard]] std::optional<std::int64_t> count(Spellings spellings, std::int64_t most) const;
  // From `NAME=VALUE` before the program. Empty if it is absent.
  [[nodiscard]] std::string variable(std::string_view name) const;
  // From `mpirun -np 16` or `srun -n 16` before the program.
  [[nodiscard]] std::optional<std::int64_t> processes(std::int64_t most) const;
  // Where numactl put the host's memory, such as "bound to NUMA node 1". Empty without numactl.
  [[nodiscard]] std::string memory_placement() const;

 private:
  friend class CommandLines;

  bool known_ = false;
  std::vector<std::string> before_;  // The prompt, variables and launchers, or part of a sentence.
  std::string program_;
  std::vector<std::string> arguments_;
  std::string output_file_;
};

// Follows the command lines of a report. One counts for the next run of its tool, and for no other.
class CommandLines {
 public:
  CommandLines(std::vector<std::string> programs, Collector& out,
               std::vector<std::string> presets = {});

  // For each line that is not the tool's output. True if it is the tool's command, or continues it.
  bool read(const Line& line);
  // The commands that may have printed the output which starts here. There are several where a
  // script stands above all its output.
  const std::vector<Command>& candidates();
  // As candidates(), but unknown unless they are all alike.
  Command take();
  void end_run();

 private:
  struct Pending {
    Command command;
    int line = 0;
    bool in_sentence = false;
    bool bare = false;  // The name alone, which may be a heading or a folder.
  };

  void add(const Line& line, Command command);
  void drop_pending(std::string_view why);

  std::vector<std::string> programs_;
  std::vector<std::string> presets_;
  Collector& out_;
  std::vector<Pending> pending_;
  std::string last_text_;  // Of the newest of those, while it may continue.
  int last_line_ = 0;
  bool superseded_ = false;  // Something was typed after the output that `current_` produced.
  std::vector<Command> current_;
  std::size_t runs_left_ = 0;
  bool in_run_ = false;
};

// For a command whose options do not fit the output below it.
inline constexpr std::string_view kNotItsCommand =
    "the command above this output asks for something else, so its options are not used";

}  // namespace gpubench::claims
