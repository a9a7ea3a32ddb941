// A file that gains a line for every finished round, so that a killed run can be resumed.
#pragma once

#include <filesystem>
#include <string>

#include "core/descriptor.h"
#include "run/observer.h"
#include "run/run_state.h"

namespace gpubench {

class Journal {
 public:
  // Keeps nothing, if `path` is empty.
  Journal(std::filesystem::path path, Observer& observer)
      : path_(std::move(path)), observer_(observer) {}

  // Both throw InputError if another run is writing it. `resume` also does if it is of another
  // plan, and otherwise replays it into the state.
  void start(const Results& planned);
  void resume(RunState& state);

  // A journal that cannot be written costs a notice, and never the run.
  void add(std::size_t index, const RoundReport& report);
  void add(std::size_t index, const Note& failure);
  void add(const ExtraRounds& rounds);
  void add(const Soak& soak);

  // Once the results are safely written.
  void remove();

 private:
  bool open_exclusively();
  void append(const std::string& line);
  [[nodiscard]] std::filesystem::path previous_path() const;

  std::filesystem::path path_;
  Observer& observer_;
  Descriptor file_;
  bool broken_ = false;
};

}  // namespace gpubench
