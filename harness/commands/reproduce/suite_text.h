// The ordinary suite that measures a set of checks, and the way back from its cases to their terms.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/checks.h"
#include "suite/plan.h"

namespace gpubench::reproduce {

class EquivalentSuite {
 public:
  // Terms with the same recipe share a case. The checks must outlive this.
  EquivalentSuite(std::span<const Check> checks, Workloads workloads);

  [[nodiscard]] bool empty() const { return blocks_.empty(); }
  // YAML in plain ASCII, with the claims as comments.
  [[nodiscard]] std::string text() const;

  // For each term, the cases that a plan of this suite made of it.
  using Cases = std::map<const Term*, std::vector<std::size_t>>;
  [[nodiscard]] Cases find_cases(const Plan& plan) const;

 private:
  struct Row {
    const Recipe* recipe = nullptr;
    std::vector<const Term*> terms;
    std::vector<const Check*> checks;
  };
  // One benchmark. Its rows have the same parameters, and `each` for the same ones.
  struct Block {
    std::string name;
    std::vector<Row> rows;
    std::map<std::string, std::size_t> row_by_values;
  };

  static std::string block_text(const Block& block);

  std::span<const Check> checks_;
  std::vector<Block> blocks_;
};

}  // namespace gpubench::reproduce
