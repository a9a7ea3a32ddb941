// Runs a build of gpubench as its users do. Builds of any age agree on commands and result files,
// and on nothing else.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/temporary_folder.h"
#include "model/results.h"

namespace gpubench {

class ChildRuns {
 public:
  // `command` is a whole `plan` or `run` command, without -o. `who` names it in an error, which is
  // an InputError if it refused its input, and otherwise CouldNotTell. Both may throw Interrupted.
  void check(std::vector<std::string> command, const std::string& who) const;
  [[nodiscard]] Results run(std::vector<std::string> command, const std::string& who,
                            const std::function<void()>& while_waiting, Workloads workloads) const;

 private:
  std::filesystem::path execute(std::vector<std::string> command, const std::string& who,
                                const std::function<void()>& while_waiting) const;

  TemporaryFolder folder_;  // For the children's files.
};

}  // namespace gpubench
