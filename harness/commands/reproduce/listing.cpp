#include <fmt/format.h>

#include <algorithm>

#include "commands/report/findings.h"
#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/exports.h"
#include "commands/reproduce/formats.h"
#include "document/document.h"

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

Document document_of(std::span<const Listed> items) {
  const bool any_here = !items.empty() && items.front().is_here;
  Document document;
  for (const Listed& item : items) {
    std::string title(kTitles.at(static_cast<std::size_t>(item.entry.kind)));
    if (any_here) title += item.is_here ? " for this machine's devices" : " for other devices";
    if (document.empty() || document.back().title != title) {
      document.push_back(
          {title, {Table{.columns = {{"name"}, {"device"}, {"tool"}, {"figures"}}}}});
    }
    std::get<Table>(document.back().parts.front())
        .rows.push_back({{item.entry.name},
                         {item.claims().front().device},
                         {item.entry.report.tool},
                         {figures_text(item)}});
  }
  document.push_back(
      {"'gpubench reproduce NAME' runs one, and --dry-run shows its source and its method."});
  return document;
}

}  // namespace

Renderer render_catalogue(std::vector<Publication> entries, std::span<const DeviceInfo> devices) {
  std::vector<Listed> items;
  for (Publication& entry : entries) {
    const bool here = std::ranges::any_of(
        devices, [&](const DeviceInfo& device) { return is_for(entry, device.name); });
    items.push_back({std::move(entry), here});
  }
  std::ranges::sort(items, {}, [](const Listed& item) {
    return std::tuple(!item.is_here, item.entry.kind, item.entry.name);
  });
  return [items = std::move(items)](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::table) write_as_text(out, paint, document_of(items));
    if (format == Format::json) write_as_json(out, items);
    if (format == Format::csv) write_as_csv(out, items);
    if (format == Format::markdown) write_as_markdown(out, document_of(items));
  };
}

}  // namespace gpubench::reproduce
