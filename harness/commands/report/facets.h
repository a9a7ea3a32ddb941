// The parameters and settings that tell the rows of a results table apart.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/results.h"

namespace gpubench {

// One that all the cases share goes in the table's heading, and any other gets a column.
struct Facet {
  std::string name;
  std::function<std::string(const Case&)> text;
};

std::vector<Facet> facets_of(const Results& results, std::span<const Case* const> cases);
// Absent if the cases differ in it. Those that did not run have no settings to differ in.
std::optional<std::string> common_text(const Facet& facet, std::span<const Case* const> cases);

}  // namespace gpubench
