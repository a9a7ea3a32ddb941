#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/fleet/writers.h"
#include "core/units.h"

namespace gpubench::fleet {
namespace {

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

doc::Lines details_of(const Finding& finding) {
  constexpr std::size_t kMostShown = 4;
  doc::Lines lines;
  std::span<const Symptom> rest = finding.symptoms;
  // A burn-in that fails a device gives all its cases one reason.
  if (finding.kind == Kind::failed && rest.size() > kMostShown &&
      std::ranges::count(rest, rest.front().message, &Symptom::message) == std::ssize(rest)) {
    lines.push_back({"each", rest.front().message});
    rest = {};
  }
  for (const Symptom& symptom : rest.first(std::min(rest.size(), kMostShown))) {
    lines.push_back({symptom.ratio ? format_change(*symptom.ratio) : "case",
                     symptom.id + ": " + symptom.message});
  }
  if (rest.size() > kMostShown) {
    lines.push_back(
        {"", fmt::format("and {} more, which the JSON lists", rest.size() - kMostShown)});
  }
  if (finding.member != nullptr) {
    const DeviceInfo& info = finding.member->info;
    lines.push_back({"device", std::string(trim(info.name + " " + info.uuid)) +
                                   (info.serial.empty() ? "" : ", serial " + info.serial)});
  }
  for (const Contrast& contrast : finding.contrasts) {
    lines.push_back({"differs", fmt::format("{}: {}, and its peers {}", contrast.field,
                                            contrast.value, contrast.peers)});
  }
  if (!finding.file.empty()) lines.push_back({"file", finding.file});
  lines.push_back({"next", finding.next});
  return lines;
}

doc::HeatMap::Tile tile_of(const Member& member, std::optional<double> ratio,
                           std::string_view label) {
  constexpr double kDarkest = 0.15;
  return {.figure = {ratio ? format_change(*ratio) : "?"},
          .caption = {std::string(label), Tone::bad},
          .shade = std::clamp((ratio.value_or(1) - 1) / kDarkest, 0.0, 1.0),
          .tooltip = place_of(member.info)};
}

doc::HeatMap heat_map(const FleetResults& fleet, const FleetVerdict& verdict) {
  std::map<const Member*, std::string_view> labels;
  for (const Finding& finding : verdict.findings) {
    for (const Member* member : {finding.member, finding.partner})
      labels.try_emplace(member, finding.label);
  }
  std::vector<HostVerdict> hosts = verdict.hosts;
  std::ranges::stable_partition(hosts,
                                [](const HostVerdict& host) { return host.worst || !host.judged; });
  doc::HeatMap map{.rows_title = "host", .columns = {"status"}};
  for (const HostVerdict& host : hosts) {
    std::vector<doc::HeatMap::Tile> tiles{{{std::string(host.worst ? host.label : host.status()),
                                            host.worst ? Tone::bad : Tone::faint}}};
    for (const std::size_t index : host.members) {
      const Member& member = fleet.members[index];
      tiles.push_back(tile_of(member, verdict.worst_ratio[index], labels[&member]));
    }
    while (map.columns.size() < tiles.size()) {
      map.columns.push_back(fmt::format("device {}", map.columns.size() - 1));
    }
    map.rows.push_back({host.name, std::move(tiles)});
  }
  return map;
}

}  // namespace

Document lay_out(const FleetResults& fleet, const FleetVerdict& verdict) {
  const bool passed = verdict.status == ExitStatus::passed;
  Document document{"fleet",
                    {passed ? "The fleet passed" : "The fleet did not pass",
                     passed ? Tone::good : Tone::bad, verdict.summary}};
  for (const Note& note : verdict.notes) document.banner.notes.push_back(note.message);

  doc::List findings{.noun = "finding", .style = doc::List::Style::cards, .most_on_page = 200};
  for (const Finding& finding : verdict.findings) {
    findings.items.push_back({.badge = std::string(finding.label),
                              .title = title_of(finding),
                              .lines = details_of(finding)});
  }
  document.sections = {{"Findings", "findings"},
                       {"Devices", "devices",
                        "Each cell is how much longer than the median of its model a device took, "
                        "in its worst case. Hosts that did not pass come first."}};
  document.sections.front().add(std::move(findings));
  document.sections.back().add(doc::Figures{{{.content = heat_map(fleet, verdict)}}});
  return document;
}

}  // namespace gpubench::fleet
