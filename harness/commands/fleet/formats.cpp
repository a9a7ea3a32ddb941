#include "commands/fleet/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "commands/fleet/fleet_json.h"
#include "commands/report/html/page.h"
#include "core/units.h"
#include "document/markup.h"

namespace gpubench::fleet {
namespace {

using html::element;
using html::wrap;

std::string place_of(const DeviceInfo& info) {
  const std::string place(trim(info.id + " " + info.pci_address));
  return info.partition.empty() ? place : place + " " + info.partition;
}

std::string title_of(const Finding& finding) {
  std::string title = finding.host.empty() ? finding.file : finding.host;
  for (const Member* member : {finding.member, finding.partner}) {
    if (member == nullptr) continue;
    title += member == finding.partner ? ", its link to " : " ";
    title += place_of(member->info);
  }
  return title.empty() ? finding.summary : title + ": " + finding.summary;
}

// Each is a label and its text.
std::vector<std::pair<std::string, std::string>> details_of(const Finding& finding) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::pair<std::string, std::string>> lines;
  for (const Symptom& symptom :
       std::span(finding.symptoms).first(std::min(finding.symptoms.size(), kMostShown))) {
    lines.emplace_back(symptom.ratio ? format_change(*symptom.ratio) : "case",
                       symptom.id + ": " + symptom.message);
  }
  if (finding.symptoms.size() > kMostShown) {
    lines.emplace_back(
        "", fmt::format("and {} more, which the JSON lists", finding.symptoms.size() - kMostShown));
  }
  if (finding.member != nullptr) {
    const DeviceInfo& info = finding.member->info;
    lines.emplace_back("device", std::string(trim(info.name + " " + info.uuid)) +
                                     (info.serial.empty() ? "" : ", serial " + info.serial));
  }
  for (const Contrast& contrast : finding.contrasts) {
    lines.emplace_back("differs", fmt::format("{}: {}, and its peers {}", contrast.field,
                                              contrast.value, contrast.peers));
  }
  if (!finding.file.empty()) lines.emplace_back("file", finding.file);
  lines.emplace_back("next", finding.next);
  return lines;
}

void write_text(std::ostream& out, const Painter& paint, const FleetVerdict& verdict) {
  for (const Finding& finding : verdict.findings) {
    out << paint(title_of(finding), Tone::bad) << '\n';
    for (const auto& [label, text] : details_of(finding)) {
      out << paint(fmt::format("  {:>7}  ", label), Tone::faint) << paint(text) << '\n';
    }
    out << '\n';
  }
  for (const Note& note : verdict.notes) out << paint("Note: " + note.message) << '\n';
  out << paint(verdict.summary, verdict.status == ExitStatus::passed ? Tone::good : Tone::strong)
      << '\n';
}

std::string findings_html(const FleetVerdict& verdict) {
  constexpr std::size_t kMostShown = 200;
  std::string items;
  for (const Finding& finding :
       std::span(verdict.findings).first(std::min(verdict.findings.size(), kMostShown))) {
    std::string lines;
    for (const auto& [label, text] : details_of(finding))
      lines += element("dt", label) + element("dd", text);
    items += wrap("li", element("span", name_of(finding.kind), "badge") + " " +
                            element("b", title_of(finding)) + wrap("dl", lines));
  }
  return wrap("ul", items, "problems") +
         html::cap_notice(kMostShown, verdict.findings.size(), "findings");
}

std::string cell_html(const Member& member, std::optional<double> ratio, std::optional<Kind> kind) {
  constexpr double kDarkest = 0.15;
  std::string content = ratio ? format_change(*ratio) : "?";
  if (kind) content += element("small", name_of(*kind), "bad");
  return fmt::format(R"(<td class="heat" style="--share:{:.2f}" title="{}">{}</td>)",
                     std::clamp((ratio.value_or(1) - 1) / kDarkest, 0.0, 1.0),
                     escape_xml(place_of(member.info)), content);
}

std::string heat_map_html(const FleetResults& fleet, const FleetVerdict& verdict) {
  std::map<const Member*, std::optional<Kind>> kinds;
  for (const Finding& finding : verdict.findings) {
    for (const Member* member : {finding.member, finding.partner})
      kinds.try_emplace(member, finding.kind);
  }
  std::vector<HostVerdict> hosts = verdict.hosts;
  std::ranges::stable_partition(hosts,
                                [](const HostVerdict& host) { return host.worst || !host.judged; });
  std::size_t columns = 0;
  std::string rows;
  for (const HostVerdict& host : hosts) {
    columns = std::max(columns, host.members.size());
    std::string cells = element("td", host.name, "strong") +
                        element("td", standing_of(host), host.worst ? "bad" : "faint");
    for (const std::size_t index : host.members) {
      const Member& member = fleet.members[index];
      cells += cell_html(member, verdict.worst_ratio[index], kinds[&member]);
    }
    rows += wrap("tr", cells) + "\n";
  }
  std::string head = element("td", "host", "faint") + element("td", "status", "faint");
  for (std::size_t column = 0; column < columns; ++column)
    head += element("th", fmt::format("device {}", column));
  return wrap("div", wrap("table", wrap("tbody", wrap("tr", head) + rows), "matrix"), "scroll");
}

void write_fleet_page(std::ostream& out, const FleetResults& fleet, const FleetVerdict& verdict) {
  const bool passed = verdict.status == ExitStatus::passed;
  const std::string headline = passed ? "The fleet passed" : "The fleet did not pass";
  std::vector<std::string> notes;
  notes.reserve(verdict.notes.size());
  for (const Note& note : verdict.notes) notes.push_back(element("span", note.message));
  std::vector<html::Section> sections;
  if (!verdict.findings.empty())
    sections.push_back({"findings", "Findings", "", findings_html(verdict)});
  sections.push_back({"devices", "Devices",
                      "Each cell is how much longer than the median of its model a device took, in "
                      "its worst case. "
                      "Hosts that did not pass come first.",
                      heat_map_html(fleet, verdict)});
  html::write_page(out, headline + " - gpubench",
                   wrap("header",
                        element("h1", headline) + element("p", verdict.summary, "detail") +
                            html::list(notes, "notes", "notes"),
                        passed ? "is-good" : "is-bad"),
                   sections);
}

}  // namespace

Renderer render_fleet(const FleetResults& fleet, const FleetVerdict& verdict) {
  return [&](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::table) write_text(out, paint, verdict);
    if (format == Format::json) write_fleet_json(out, fleet, verdict);
    if (format == Format::html) write_fleet_page(out, fleet, verdict);
  };
}

}  // namespace gpubench::fleet
