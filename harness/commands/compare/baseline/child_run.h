// Runs a build of gpubench as its users do. Builds of any age agree on commands and result files,
// and on nothing else.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "model/results.h"

namespace gpubench {

// A private folder for the children's files, removed with all that is in it.
class ChildRuns {
 public:
  // Throws CouldNotTell.
  ChildRuns();
  ChildRuns(const ChildRuns&) = delete;
  ChildRuns& operator=(const ChildRuns&) = delete;
  ~ChildRuns();

  // `command` is a whole `plan` or `run` command, without -o. `who` names it in an error, which is
  // an InputError if it refused its input, and otherwise CouldNotTell. Both may throw Interrupted.
  void check(std::vector<std::string> command, const std::string& who) const;
  [[nodiscard]] Results run(std::vector<std::string> command, const std::string& who,
                            const std::function<void()>& while_waiting, Workloads workloads) const;

 private:
  std::filesystem::path execute(std::vector<std::string> command, const std::string& who,
                                const std::function<void()>& while_waiting) const;

  std::filesystem::path folder_;
};

}  // namespace gpubench
