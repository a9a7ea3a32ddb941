// A row of hipblaslt-bench or rocblas-bench, which print alike.
#pragma once

#include <map>
#include <string>

#include "commands/reproduce/claims/command.h"

namespace gpubench::claims {

struct BlasRow {
  bool is_hipblaslt = false;
  int line = 0;
  std::map<std::string, std::string> columns;  // By their names in lower case.
  Figure gigaflops;
  Command command;
  std::string version;  // Of the library.
  std::string device;
  std::string architecture;   // "gfx942".
  std::size_t solutions = 1;  // How many the tool tried, of which this is the fastest.

  // Empty if there is no such column.
  [[nodiscard]] std::string at(const std::string& name) const {
    const auto found = columns.find(name);
    return found == columns.end() ? "" : found->second;
  }
  // Whether the command could have printed it.
  [[nodiscard]] bool fits(const Command& candidate) const;
};

Claim claim_of(const BlasRow& row);

}  // namespace gpubench::claims
