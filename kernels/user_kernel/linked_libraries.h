// A user's library and all that it links, found without loading any of it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench::user_kernel {

struct LinkedFile {
  std::string name;  // By which it is needed.
  std::string path;  // Empty if the loader does not find it.
  std::string hash;
  std::vector<std::size_t> needs;  // Indices in the same list.
};
// The library itself, and then what it links, in the order in which symbols are looked up.
using LinkedFiles = std::vector<LinkedFile>;

// A C, C++ or OpenMP runtime, or a GPU's driver. A process has one of each, and no list has them.
bool is_runtime_or_driver(std::string_view name);
bool is_same_file(const std::string& one, const std::string& other);

// These throw InputError.
LinkedFiles find_linked(const std::string& library);
// A file is read again only when it has changed.
std::string hash_of_library(const std::string& path);
// Refuses a reference that would run the code under test in place of its own.
void check_independent(const LinkedFiles& reference, const LinkedFiles& tested);

// A library that both link, and that was built with the code under test: it is in or below its
// folder.
std::optional<std::string> find_shared_part(const LinkedFiles& reference,
                                            const LinkedFiles& tested);

}  // namespace gpubench::user_kernel
