
#include <algorithm>

#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/layout.h"
#include "core/text.h"

namespace gpubench::reproduce {
namespace {

constexpr auto kTitles = names("Measurements", "Acceptance floors", "Datasheet peaks");

std::string figures_text(const Listed& item) {
  constexpr std::size_t kMostShown = 2;
  if (item.claims().size() > kMostShown) return counted(item.claims().size(), "figure");
  std::vector<std::string> figures;
  for (const Claim& claim : item.claims()) {
    figures.push_back(
        claim.label + " " +
        (is_rate(claim) ? format_figure(claim.quantity, claim.value) : claim.printed));
  }
  return joined(figures);
}

}  // namespace

Document lay_out(std::span<const Listed> catalogue) {
  const bool any_here = !catalogue.empty() && catalogue.front().is_here;
  std::vector<Section> sections;
  for (const Listed& item : catalogue) {
    std::string title(kTitles.at(static_cast<std::size_t>(item.entry.kind)));
    if (any_here) title += item.is_here ? " for this machine's devices" : " for other devices";
    if (sections.empty() || sections.back().title != title) {
      sections.push_back(
          {.title = title,
           .blocks = {Table{.columns = {{"name"}, {"device"}, {"tool"}, {"figures"}}}}});
    }
    std::get<Table>(sections.back().blocks.front())
        .rows.push_back({{item.entry.name},
                         {item.claims().front().device},
                         {item.entry.report.tool},
                         {figures_text(item)}});
  }
  sections.push_back(
      {"'gpubench reproduce NAME' runs one, and --dry-run shows its source and its method."});
  return {"catalogue", {counted(catalogue.size(), "publication")}, std::move(sections)};
}

std::vector<Listed> list_catalogue(std::vector<Publication> entries,
                                   std::span<const DeviceInfo> devices) {
  std::vector<Listed> items;
  for (Publication& entry : entries) {
    const bool here = std::ranges::any_of(
        devices, [&](const DeviceInfo& device) { return is_for(entry, device.name); });
    items.push_back({std::move(entry), here});
  }
  std::ranges::sort(items, {}, [](const Listed& item) {
    return std::tuple(!item.is_here, item.entry.kind, item.entry.name);
  });
  return items;
}

}  // namespace gpubench::reproduce
