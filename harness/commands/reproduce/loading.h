// From the word after `reproduce` to the claims that are wanted.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "commands/reproduce/publication.h"
#include "run/observer.h"
#include "suite/expansion.h"

namespace gpubench::reproduce {

// What `report` reads, which is standard input for "-". Empty if it can only be a catalogue's name.
std::filesystem::path file_of(const std::string& report);

// A tool's output, a file in the catalogue's format, or an entry of the catalogue. No two groups
// have one name, and every recipe is valid. Throws InputError.
std::vector<Publication> load_publications(const std::string& report, Workloads workloads);

// A pattern matches a claim's id, group or label. Throws CouldNotTell if no claim is left.
void keep_admitted(std::vector<Publication>& publications, const CaseFilter& filter,
                   Observer& observer);

}  // namespace gpubench::reproduce
