#include "commands/report/listings.h"
#include "formats/formats.h"
#include "formats/model_fields.h"
#include "suite/capabilities.h"

namespace gpubench {

template <>
inline constexpr auto kFields<Check> = [](auto& visit, auto& check) {
  visit(field("device", check.device), field("name", check.name), field("verdict", check.verdict),
        field("detail", check.detail));
};

namespace {

void add_machine(JsonWriter& json, const Machine& machine) {
  json.array("backends");
  for (const BackendReport& backend : machine) {
    json.object().add("name", backend.name).add("state", backend.state);
    json.add("detail", backend.detail).end();
  }
  json.end().array("devices");
  for (const BackendReport& backend : machine) {
    for (const DeviceInfo& device : backend.devices) {
      json.object().add_fields(device).object("dtypes");
      for (const Dtype dtype : kListedDtypes)
        json.add(name_of(dtype), dtype_support(device, dtype));
      json.end().end();
    }
  }
  json.end();
}

void add_workload(JsonWriter& json, const WorkloadSchema& schema) {
  json.object().add("name", schema.name).add("version", schema.version);
  json.add("summary", schema.summary).add("cache", schema.cache);
  json.array("params");
  for (const ParamSpec& spec : schema.params) {
    json.object().add("name", spec.name).add("type", spec.type);
    json.add("default", spec.fallback).add("help", spec.help);
    if (!spec.choices.empty()) json.add("choices", spec.choices);
    if (names_gpu(spec.role)) json.add("takes_each", true);
    json.end();
  }
  json.end().array("metrics");
  for (const Metric* metric : schema.expectable_metrics()) {
    json.object().add("name", metric->key_in_expect).add("unit", metric->unit).end();
  }
  json.end().end();
}

}  // namespace

void write_devices_json(std::ostream& out, const Machine& machine) {
  JsonWriter json(out, JsonLayout::indented);
  add_machine(json.object().add("format", "gpubench-devices").add("version", 1), machine);
  json.end();
}

void write_workloads_json(std::ostream& out, const Workloads& workloads) {
  JsonWriter json(out, JsonLayout::indented);
  json.object().add("format", "gpubench-workloads").add("version", 1).array("workloads");
  for (const Workload* each : workloads) add_workload(json, each->schema());
  json.end().end();
}

void write_diagnosis_json(std::ostream& out, const Diagnosis& diagnosis) {
  JsonWriter json(out, JsonLayout::indented);
  add_machine(json.object().add("format", "gpubench-doctor").add("version", 1), diagnosis.machine);
  json.add("passed", diagnosis.status == ExitStatus::passed).add("checks", diagnosis.checks);
  add_results(json, "results", diagnosis.results);
  json.end();
}

}  // namespace gpubench
