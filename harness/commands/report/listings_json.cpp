#include "commands/report/listings_json.h"

#include <sstream>

#include "formats/formats.h"
#include "run/protocol.h"
#include "suite/capabilities.h"

namespace gpubench {

template <>
inline constexpr auto kFields<Check> =
    std::tuple(field("device", &Check::device), field("name", &Check::name),
               field("verdict", &Check::verdict), field("detail", &Check::detail));

namespace {

constexpr int kIndent = 2;

Json machine_json(const Machine& machine, const char* format) {
  Json json = {{"format", format}, {"version", 1}, {"backends", {}}, {"devices", Json::array()}};
  for (const BackendReport& backend : machine) {
    json["backends"].push_back(
        {{"name", backend.name}, {"state", backend.state}, {"detail", backend.detail}});
    for (const DeviceInfo& device : backend.devices) {
      Json entry = device;
      for (const Dtype dtype : kListedDtypes) {
        entry["dtypes"][std::string(name_of(dtype))] = dtype_support(device, dtype);
      }
      json["devices"].push_back(entry);
    }
  }
  return json;
}

Json workload_json(const WorkloadSchema& schema) {
  Json json = {{"name", schema.name},
               {"version", schema.version},
               {"summary", schema.summary},
               {"cache", schema.cache}};
  for (const ParamSpec& spec : schema.params) {
    Json param = {{"name", spec.name}, {"type", spec.type}, {"default", {}}, {"help", spec.help}};
    if (spec.fallback) {
      std::visit([&](const auto& value) { param["default"] = value; }, *spec.fallback);
    }
    if (!spec.choices.empty()) param["choices"] = spec.choices;
    if (spec.names_gpu) param["takes_each"] = true;
    json["params"].push_back(param);
  }
  return json;
}

}  // namespace

void write_devices_json(std::ostream& out, const Machine& machine) {
  out << dump(machine_json(machine, "gpubench-devices"), kIndent) << '\n';
}

void write_workloads_json(std::ostream& out, Workloads workloads) {
  Json json = {{"format", "gpubench-workloads"}, {"version", 1}};
  for (const Workload* each : workloads) json["workloads"].push_back(workload_json(each->schema()));
  out << dump(json, kIndent) << '\n';
}

void write_diagnosis_json(std::ostream& out, const Diagnosis& diagnosis) {
  std::ostringstream results;
  write_json(results, diagnosis.results);
  Json json = machine_json(diagnosis.machine, "gpubench-doctor");
  json["passed"] = diagnosis.status == ExitStatus::passed;
  json["checks"] = diagnosis.checks;
  json["results"] = Json::parse(results.str());
  out << dump(json, kIndent) << '\n';
}

}  // namespace gpubench
