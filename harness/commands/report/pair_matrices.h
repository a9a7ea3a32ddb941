// Cases that have a source and a destination GPU, sorted into matrices.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "commands/report/groups.h"

namespace gpubench {

struct PairMatrix {
  // By the sender's index, and the receiver's.
  std::map<std::pair<int, int>, const Finding*> cells;
  const Finding* largest = nullptr;  // By matrix_figure. It was measured.
  Names settings;                    // What the cells have in common.
  std::string figure_title;
};

// The sender's index and the receiver's, if the case has both.
std::optional<std::pair<int, int>> gpu_pair_of(const Case& item);

// Bandwidth, or else the time of a load or of a launch; zero if it was not measured.
double matrix_figure(const Finding& finding);
std::string matrix_figure_text(const Finding& finding);

// Leaves out one in which nothing was measured.
std::vector<PairMatrix> pair_matrices(const Results& run, std::span<const Finding> findings);

}  // namespace gpubench
