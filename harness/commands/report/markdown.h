#pragma once

#include <ostream>
#include <span>

#include "model/results.h"

namespace gpubench {

// For a comment on a pull request: the verdict first, and short enough for GitHub to take it.
void write_markdown(std::ostream& out, std::span<const Results> runs);

}  // namespace gpubench
