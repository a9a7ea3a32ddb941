#include "commands/fleet/writers.h"
#include "formats/model_fields.h"

namespace gpubench::fleet {
namespace {

void add_finding(JsonWriter& json, const FleetResults& fleet, const Finding& finding) {
  const DeviceInfo info = finding.member != nullptr ? finding.member->info : DeviceInfo{};
  json.object()
      .add_if_any("host", finding.host)
      .add_if_any("device", info.id)
      .add("kind", finding.kind)
      .add_if_any("pci_address", info.pci_address)
      .add_if_any("partition", info.partition)
      .add_if_any("uuid", info.uuid)
      .add_if_any("serial", info.serial)
      .add_if_any("peer", finding.partner != nullptr ? finding.partner->info.id : "")
      .add("summary", finding.summary)
      .add_if_any("file", finding.file)
      .add("next", finding.next)
      .array("differences");
  for (const Contrast& contrast : finding.contrasts) {
    json.object().add("field", contrast.field).add("value", contrast.value);
    json.add("peers", contrast.peers).end();
  }
  json.end().array("cases");
  for (const Symptom& symptom : finding.symptoms) {
    const bool timed = symptom.record != nullptr && symptom.record->status == Status::ok;
    json.object()
        .add("id", symptom.id)
        .add("device", fleet.members[symptom.member].info.id)
        .add("seconds", timed ? std::optional(symptom.record->seconds) : std::nullopt)
        .add("ratio", symptom.ratio)
        .add("message", symptom.message)
        .end();
  }
  json.end().end();
}

void add_host(JsonWriter& json, const FleetResults& fleet, const FleetVerdict& verdict,
              const HostVerdict& host) {
  json.object().add("host", host.name).add("status", host.status()).array("devices");
  for (const std::size_t index : host.members) {
    const DeviceInfo& info = fleet.members[index].info;
    json.object()
        .add("id", info.id)
        .add("name", info.name)
        .add("pci_address", info.pci_address)
        .add("partition", info.partition)
        .add("uuid", info.uuid)
        .add("worst_ratio", verdict.worst_ratio[index])
        .end();
  }
  json.end().end();
}

}  // namespace

void write_fleet_json(std::ostream& out, const FleetResults& fleet, const FleetVerdict& verdict) {
  JsonWriter json(out, JsonLayout::indented);
  json.object().add("format", "gpubench-fleet").add("version", 1);
  json.add("exit_status", static_cast<int>(verdict.status)).add("summary", verdict.summary);
  json.add("notes", verdict.notes).array("findings");
  for (const Finding& finding : verdict.findings) add_finding(json, fleet, finding);
  json.end().array("hosts");
  for (const HostVerdict& host : verdict.hosts) add_host(json, fleet, verdict, host);
  json.end().end();
}

}  // namespace gpubench::fleet
