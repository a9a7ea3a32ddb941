// Commands and their flags as plain values. Only this folder includes CLI11, which is slow to
// compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/errors.h"
#include "output/console.h"

namespace gpubench {

// Also an operand, whose name has no dash.
struct Flag {
  using Parser = std::function<void(const std::string&)>;

  std::string name;
  std::string type;  // Of its value, for the help.
  std::string help;
  // A parser's InputError is reported with the flag's name.
  std::variant<Parser, bool*, std::string*, std::vector<std::string>*,
               std::optional<std::uint32_t>*>
      target;
  bool required = false;
  bool once = false;     // Otherwise a parser is given each value, from left to right.
  std::string group;     // Its heading in the help.
  std::string excludes;  // An earlier flag.

  bool given = false;  // Set by parsing.
};

// Its flags point at its members, so it stays where it was made.
class Command {
 public:
  Command(std::string own_name, std::string own_help)
      : name(std::move(own_name)), help(std::move(own_help)) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  // Once the flags are parsed.
  virtual ExitStatus run(Console& console) = 0;

  Flag& add(Flag flag) { return flags.emplace_back(std::move(flag)); }

  std::string name;
  std::string help;
  std::vector<Flag> flags;
};

// Gives the command to run, or null after --help and the like. Throws InputError.
Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands,
                            std::span<char*> words);

}  // namespace gpubench
