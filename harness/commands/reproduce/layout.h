#pragma once

#include "commands/reproduce/exports.h"
#include "commands/reproduce/reproduction.h"
#include "document/document.h"

namespace gpubench::reproduce {

using doc::Section;

// A section for each report and each of its groups, then the shortfalls, then the count.
Document lay_out(const Reproduction& reproduction);

// The entries for those devices come first.
std::vector<Listed> list_catalogue(std::vector<Publication> entries,
                                   std::span<const DeviceInfo> devices);
Document lay_out(std::span<const Listed> catalogue);

// The first few, and how many more there are.
std::string some_of(std::vector<std::string> names);

// How it counts bytes, for people. Empty unless it is a bandwidth.
std::string counting_text(const Claim& claim);

// One group's claims: rows, or for a matrix its grid. `judgements` is empty in a dry run.
void add_figures(Section& section, std::span<const Check> checks,
                 std::span<const Judgement> judgements);

}  // namespace gpubench::reproduce
