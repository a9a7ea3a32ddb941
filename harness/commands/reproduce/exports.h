// A reproduction, or the catalogue, as data for other programs.
#pragma once

#include <ostream>
#include <span>
#include <vector>

#include "commands/reproduce/reproduction.h"

namespace gpubench::reproduce {

// An entry of the catalogue.
struct Listed {
  Publication entry;
  bool is_here = false;

  [[nodiscard]] const std::vector<Claim>& claims() const { return entry.report.claims; }
};

void write_as_json(std::ostream& out, const Reproduction& reproduction);
void write_as_csv(std::ostream& out, const Reproduction& reproduction);
void write_as_json(std::ostream& out, std::span<const Listed> items);
void write_as_csv(std::ostream& out, std::span<const Listed> items);

}  // namespace gpubench::reproduce
