// A reproduction, or the catalogue, as a table, JSON, CSV or Markdown.
#pragma once

#include <span>
#include <vector>

#include "commands/report/outputs.h"
#include "commands/reproduce/reproduction.h"

namespace gpubench::reproduce {

inline constexpr Format kLastFormat = Format::markdown;

Renderer render_reproduction(const Reproduction& reproduction);
// The entries for those devices come first.
Renderer render_catalogue(std::vector<Publication> entries, std::span<const DeviceInfo> devices);

}  // namespace gpubench::reproduce
