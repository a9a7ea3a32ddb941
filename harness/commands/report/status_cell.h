// The last column of a results table, and the footnotes that it points to.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "document/table.h"
#include "results/figures.h"

namespace gpubench {

enum class Marks : std::uint8_t { footnotes, none };

// Each distinct text is given once, however many rows point to it.
class Footnotes {
 public:
  // "[1]".
  std::string mark(const std::string& text);
  std::vector<std::string> take() { return std::move(texts_); }

 private:
  std::map<std::string, std::size_t> numbers_;
  std::vector<std::string> texts_;
};

// "verified, as expected [1]".
Cell status_cell(const Results& results, const CaseFigures& figures, Marks wanted,
                 Footnotes& footnotes);

}  // namespace gpubench
