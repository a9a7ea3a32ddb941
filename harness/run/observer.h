// How a run tells people what it is doing.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace gpubench {

struct Progress {
  std::size_t done = 0;  // Rounds of cases.
  std::size_t total = 0;
  std::optional<double> seconds_left;
  std::string current;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void notice(const std::string& message) = 0;
  // Called for each round of each case, and several times a second while it runs.
  virtual void progress(const Progress& progress) = 0;
};

}  // namespace gpubench
