#include "commands/report/listings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "commands/report/case_text.h"
#include "core/units.h"
#include "suite/capabilities.h"

namespace gpubench {
namespace {

void add_device(doc::Section& section, const DeviceInfo& device) {
  const auto size = [](std::int64_t bytes) {
    return bytes > 0 ? format_bytes(static_cast<double>(bytes)) : "unknown";
  };
  section.add(Cell{describe_device(device), Tone::strong});
  section.add("uuid", device.uuid);
  section.add("pci", device.pci_address);
  section.add("partition", device.partition);
  section.add("memory", size(device.memory_bytes) + (device.is_gpu ? "" : " available"));
  section.add("cache", size(device.cache_bytes));
  if (device.peak_bytes_per_s) {
    section.add("peak", format_rate(*device.peak_bytes_per_s, "B/s") + ": " + device.peak_origin);
  }
  if (device.is_gpu) section.add("units", counted(device.processors, "multiprocessor"));
  if (device.runs_simt) {
    section.add("warps", counted(device.warp_size, "lane") +
                             (device.warp_sizes.size() < 2
                                  ? ""
                                  : fmt::format("; --warp-size takes {}",
                                                fmt::join(device.warp_sizes, ", "))));
  }
  section.add("peers", fmt::to_string(fmt::join(device.peers, ", ")));
  std::map<Support, std::vector<std::string_view>> dtypes;
  for (const Dtype dtype : kListedDtypes) {
    dtypes[dtype_support(device, dtype)].push_back(name_of(dtype));
  }
  for (const auto& [support, list] : dtypes) {
    section.add(std::string(name_of(support)), fmt::to_string(fmt::join(list, ", ")));
  }
  section.add("sharing", std::string(device.mig ? "MIG " : "") + (device.mps ? "MPS" : ""));
  for (const std::string& notice : device.notices) section.add("notice", notice);
}

Table tabulate_params(const WorkloadSchema& schema) {
  Table table{{{"parameter"}, {"default"}, {"values"}, {"meaning"}}};
  for (const ParamSpec& spec : schema.params) {
    std::vector<std::string_view> values = spec.choices;
    if (values.empty() || spec.takes_range()) values.insert(values.begin(), name_of(spec.type));
    table.rows.push_back({{std::string(spec.name)},
                          {spec.fallback ? spec.format(*spec.fallback) : "none"},
                          {fmt::to_string(fmt::join(values, "|"))},
                          {std::string(spec.help)}});
  }
  return table;
}

}  // namespace

Document lay_out_devices(const Machine& machine, Medium /*medium*/) {
  doc::Section section;
  std::size_t count = 0;
  for (const BackendReport& backend : machine) {
    if (backend.devices.empty()) {
      section.add(Cell{backend.name + ": " + backend.detail,
                       backend.state == BackendState::broken ? Tone::bad : Tone::faint});
    }
    for (const DeviceInfo& device : backend.devices) add_device(section, device);
    count += backend.devices.size();
  }
  return {"devices", {counted(count, "device")}, {section}};
}

Document lay_out_workloads(const Workloads& workloads, Medium /*medium*/) {
  Document document{"workloads", {counted(workloads.size(), "workload")}};
  for (const Workload* each : workloads) {
    const WorkloadSchema& schema = each->schema();
    document.sections.push_back({fmt::format("{}: {} (cache: {} by default)", schema.name,
                                             schema.summary, name_of(schema.cache))});
    document.sections.back().add(tabulate_params(schema));
  }
  return document;
}

Document lay_out_diagnosis(const Diagnosis& diagnosis, Medium /*medium*/) {
  constexpr std::array kTones{Tone::good, Tone::faint, Tone::doubtful, Tone::bad};
  doc::Section section;
  for (const DeviceInfo& device : diagnosis.results.plan.devices) {
    section.add(Cell{describe_device(device), Tone::strong});
  }
  Table checks{{{"device"}, {"check"}, {"verdict"}, {"detail"}}};
  for (const Check& check : diagnosis.checks) {
    checks.rows.push_back(
        {{check.device},
         {check.name},
         {std::string(name_of(check.verdict)), kTones.at(static_cast<std::size_t>(check.verdict))},
         {check.detail}});
  }
  section.add(std::move(checks));
  const bool passed = diagnosis.status == ExitStatus::passed;
  return {"doctor",
          {passed ? "This machine passed" : "This machine did not pass",
           passed ? Tone::good : Tone::bad},
          {section}};
}

}  // namespace gpubench
