#include "commands/fleet/fleet_json.h"

#include "formats/json_fields.h"

namespace gpubench::fleet {
namespace {

Json finding_json(const FleetResults& fleet, const Finding& finding) {
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  const DeviceInfo info = finding.member != nullptr ? finding.member->info : DeviceInfo{};
  Json json = {{"host", text_or_null(finding.host)},
               {"device", text_or_null(info.id)},
               {"kind", finding.kind},
               {"pci_address", text_or_null(info.pci_address)},
               {"partition", text_or_null(info.partition)},
               {"uuid", text_or_null(info.uuid)},
               {"serial", text_or_null(info.serial)},
               {"peer", finding.partner != nullptr ? Json(finding.partner->info.id) : Json()},
               {"summary", finding.summary},
               {"file", text_or_null(finding.file)},
               {"next", finding.next},
               {"differences", Json::array()},
               {"cases", Json::array()}};
  for (const Contrast& contrast : finding.contrasts) {
    json["differences"].push_back(
        {{"field", contrast.field}, {"value", contrast.value}, {"peers", contrast.peers}});
  }
  for (const Symptom& symptom : finding.symptoms) {
    const bool timed = symptom.record != nullptr && symptom.record->status == Status::ok;
    json["cases"].push_back({{"id", symptom.id},
                             {"device", fleet.members[symptom.member].info.id},
                             {"seconds", timed ? Json(symptom.record->seconds) : Json()},
                             {"ratio", symptom.ratio},
                             {"message", symptom.message}});
  }
  return json;
}

Json fleet_json(const FleetResults& fleet, const FleetVerdict& verdict) {
  Json json = {{"format", "gpubench-fleet"},
               {"version", 1},
               {"exit_status", static_cast<int>(verdict.status)},
               {"summary", verdict.summary},
               {"notes", verdict.notes},
               {"findings", Json::array()},
               {"hosts", Json::array()}};
  for (const Finding& finding : verdict.findings)
    json["findings"].push_back(finding_json(fleet, finding));
  for (const HostVerdict& host : verdict.hosts) {
    Json devices = Json::array();
    for (const std::size_t index : host.members) {
      const DeviceInfo& info = fleet.members[index].info;
      devices.push_back({{"id", info.id},
                         {"name", info.name},
                         {"pci_address", info.pci_address},
                         {"partition", info.partition},
                         {"uuid", info.uuid},
                         {"worst_ratio", verdict.worst_ratio[index]}});
    }
    json["hosts"].push_back(
        {{"host", host.name}, {"status", standing_of(host)}, {"devices", std::move(devices)}});
  }
  return json;
}

}  // namespace

std::string_view standing_of(const HostVerdict& host) {
  if (host.worst) return name_of(*host.worst);
  return host.judged ? "passed" : "not_judged";
}

void write_fleet_json(std::ostream& out, const FleetResults& fleet, const FleetVerdict& verdict) {
  out << dump(fleet_json(fleet, verdict), 2) << '\n';
}

}  // namespace gpubench::fleet
