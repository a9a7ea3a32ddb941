#include <algorithm>

#include "commands/reproduce/claims/babelstream.h"
#include "core/text.h"

namespace gpubench::claims::babel {

std::optional<Columns> Columns::from(std::vector<std::string> fields) {
  std::erase(fields, "(sec)");
  for (std::string& field : fields) {
    field = to_lower(field);
    std::ranges::replace(field, ' ', '_');
  }
  const auto index_of = [&](std::initializer_list<std::string_view> labels) -> Index {
    const auto found = std::ranges::find_first_of(fields, labels);
    return found == fields.end() ? Index() : Index(found - fields.begin());
  };
  const Index name = index_of({"function", "phase"});
  if (!name) return std::nullopt;
  const auto rate = std::ranges::find_if(fields, [](const std::string& field) {
    return (contains(field, "_per_sec") || contains(field, "/s")) && unit_from(field);
  });
  if (rate == fields.end()) return std::nullopt;
  const bool is_csv = contains(*rate, "_per_sec");
  // A sentence may have both words too.
  if (!is_csv && *name != 0) return std::nullopt;
  return Columns{.count = fields.size(),
                 .name = *name,
                 .rate = static_cast<std::size_t>(rate - fields.begin()),
                 .seconds = index_of({"min", "min(sec)", "min_(sec)", "min_runtime"}),
                 .repeats = index_of({"num_times"}),
                 .elements = index_of({"n_elements"}),
                 .element_bytes = index_of({"sizeof"}),
                 .unit = unit_from(*rate),
                 .is_csv = is_csv,
                 .is_of_phases = fields[*name] == "phase",
                 .timed_together = is_csv && !rate->starts_with("max_")};
}

}  // namespace gpubench::claims::babel
