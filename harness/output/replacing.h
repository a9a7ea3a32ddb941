// The one place that decides whether an output may simply replace the file that has its name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "model/results.h"
#include "run/observer.h"

namespace gpubench {

// Where an output's figures come from.
enum class Source : std::uint8_t {
  stored,      // From files, or from nowhere.
  whole_run,   // From a run that had its time and its devices.
  broken_run,  // From one that was cut short, or measured nothing.
  editable,    // It is a suite, which its user may have changed since.
};

// Of results that were measured just now.
Source source_of(const Results& results);

struct NewFile {
  std::filesystem::path path;  // A pipe or a device is simply written to.
  std::function<void(std::ostream&)> write;
};

// Replaces each file in one step. An earlier file that holds something which the new one lacks is
// kept beside it as NAME.DATE.EXT, with a notice. Returns what went wrong; such files stay as they
// were.
[[nodiscard]] std::vector<std::string> replace_files(std::span<const NewFile> files, Source source,
                                                     Observer& observer);

}  // namespace gpubench
