#pragma once

#include "suite/suite.h"
#include "suite/yaml_tree.h"

namespace gpubench {

// Reads a value, a range, or a list of either. `budget` is how many more values the suite may hold,
// so that a huge one is refused before it fills memory.
Axis read_axis(const yaml::Document& document, const yaml::Node& node, const ParamSpec& spec,
               std::int64_t& budget);

}  // namespace gpubench
