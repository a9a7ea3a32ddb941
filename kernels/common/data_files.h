// A user's file of data, which is read once for the plan and again by each worker.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>

#include "workload/workload.h"

namespace gpubench {

// It changes when the file does, so a plan can keep what it has read under this key.
inline std::string stamp_of_file(const std::string& path) {
  std::error_code unknown;
  return fmt::format("{} {} {}", std::filesystem::file_size(path, unknown),
                     std::filesystem::last_write_time(path, unknown).time_since_epoch().count(),
                     path);
}

// Returns what `read` does, if that still has the `hash` that the plan saw. Throws CaseFailure.
template <typename Read>
auto read_as_planned(const std::string& path, const std::string& hash, const Read& read) try {
  auto file = read();
  if (file.hash != hash) throw InputError(in_quotes(path) + " changed after the run was planned");
  return file;
} catch (const InputError& error) {
  throw CaseFailure(Failure::input_changed, error.what());
}

}  // namespace gpubench
