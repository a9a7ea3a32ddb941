// Published figures with their recipes: those of configs/vendor, or a user's own in that format.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "commands/reproduce/publication.h"

namespace gpubench::reproduce {

// Does not check recipes against the workloads. Throws InputError.
std::vector<Publication> parse_catalogue(std::string_view text, const std::string& origin);

// The files of configs/vendor are embedded, so that a copy of the program alone has them.
struct CatalogueFile {
  std::string_view name;
  std::string_view text;
};
std::span<const CatalogueFile> catalogue_files();
std::vector<Publication> builtin_catalogue();

bool is_for(const Publication& entry, std::string_view device_name);

}  // namespace gpubench::reproduce
