// What an output file holds, as far as that decides whether another may simply replace it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace gpubench {

// How well a case was measured, from worst to best.
enum class Coverage : std::uint8_t { none, unfinished, shortened, whole };

struct FileContents {
  using DeviceAndCase = std::pair<std::string, std::string>;

  std::string kind;            // Such as "results" or "plan". Empty if it is not known to be ours.
  bool is_disposable = false;  // It is empty, or a plan or a listing, and holds no measurement.
  std::set<std::string> devices;

  // Our own JSON is read case by case.
  bool has_cases = false;
  std::string date;
  std::map<DeviceAndCase, Coverage> cases;
  std::set<DeviceAndCase> wrong_results;

  // Of the other formats we know only these counts, and the ids of the GPUs.
  std::size_t case_count = 0;  // Zero if the file does not say.
  std::size_t unmeasured = 0;
  std::string hash;
};

// Never fails: a file that cannot be read has the kind "unreadable".
FileContents contents_of(const std::filesystem::path& file);

}  // namespace gpubench
