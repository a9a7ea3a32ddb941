#include "commands/report/listings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands/report/listings_json.h"
#include "commands/report/results_table.h"
#include "core/units.h"
#include "suite/capabilities.h"

namespace gpubench {
namespace {

void write_device(std::ostream& out, const Painter& paint, const DeviceInfo& device) {
  const auto line = [&](std::string_view name, const std::string& text) {
    if (!text.empty()) out << paint(fmt::format("  {:<10}{}", name, text)) << '\n';
  };
  const auto size = [](std::int64_t bytes) {
    return bytes > 0 ? format_bytes(static_cast<double>(bytes)) : "unknown";
  };
  out << paint(describe_device(device), Tone::strong) << '\n';
  line("uuid", device.uuid);
  line("pci", device.pci_address);
  line("partition", device.partition);
  line("memory", size(device.memory_bytes) + (device.is_gpu ? "" : " available"));
  line("cache", size(device.cache_bytes));
  if (device.peak_bytes_per_s) {
    line("peak", format_rate(*device.peak_bytes_per_s, "B/s") + ": " + device.peak_origin);
  }
  if (device.is_gpu) line("units", counted(device.processors, "multiprocessor"));
  if (device.runs_simt) {
    line("warps",
         counted(device.warp_size, "lane") +
             (device.warp_sizes.size() < 2
                  ? ""
                  : fmt::format("; --warp-size takes {}", fmt::join(device.warp_sizes, ", "))));
  }
  line("peers", fmt::to_string(fmt::join(device.peers, ", ")));
  std::map<Support, std::vector<std::string_view>> dtypes;
  for (const Dtype dtype : kListedDtypes) {
    dtypes[dtype_support(device, dtype)].push_back(name_of(dtype));
  }
  for (const auto& [support, list] : dtypes) {
    line(name_of(support), fmt::to_string(fmt::join(list, ", ")));
  }
  line("sharing", std::string(device.mig ? "MIG " : "") + (device.mps ? "MPS" : ""));
  for (const std::string& notice : device.notices) line("notice", notice);
}

void write_workload(std::ostream& out, const Painter& paint, const WorkloadSchema& schema) {
  out << paint(schema.name, Tone::strong)
      << fmt::format(": {} (cache: {} by default)\n", schema.summary, name_of(schema.cache));
  std::vector<std::vector<Cell>> rows;
  rows.reserve(schema.params.size());
  for (const ParamSpec& spec : schema.params) {
    std::vector<std::string_view> values = spec.choices;
    if (values.empty() || spec.takes_range()) values.insert(values.begin(), name_of(spec.type));
    rows.push_back({{std::string(spec.name)},
                    {spec.fallback ? spec.format(*spec.fallback) : "none"},
                    {fmt::to_string(fmt::join(values, "|"))},
                    {std::string(spec.help)}});
  }
  write_table(out, paint, {{"parameter"}, {"default"}, {"values"}, {"meaning"}}, rows);
}

void write_checks(std::ostream& out, const Painter& paint, const Diagnosis& diagnosis) {
  constexpr std::array kTones{Tone::good, Tone::faint, Tone::doubtful, Tone::bad};
  for (const DeviceInfo& device : diagnosis.results.plan.devices) {
    out << paint(describe_device(device), Tone::strong) << '\n';
  }
  std::vector<std::vector<Cell>> rows;
  rows.reserve(diagnosis.checks.size());
  for (const Check& check : diagnosis.checks) {
    rows.push_back(
        {{check.device},
         {check.name},
         {std::string(name_of(check.verdict)), kTones.at(static_cast<std::size_t>(check.verdict))},
         {check.detail}});
  }
  out << '\n';
  write_table(out, paint, {{"device"}, {"check"}, {"verdict"}, {"detail"}}, rows);
}

}  // namespace

Renderer render_devices(const Machine& machine) {
  return [&machine](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::json) {
      write_devices_json(out, machine);
      return;
    }
    for (const BackendReport& backend : machine) {
      if (backend.devices.empty()) {
        out << paint(backend.name + ": " + backend.detail,
                     backend.state == BackendState::broken ? Tone::bad : Tone::faint)
            << '\n';
      }
      for (const DeviceInfo& device : backend.devices) write_device(out, paint, device);
    }
  };
}

Renderer render_workloads(Workloads workloads) {
  return [workloads](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::json) {
      write_workloads_json(out, workloads);
      return;
    }
    for (const Workload* each : workloads) {
      if (each != workloads.front()) out << '\n';
      write_workload(out, paint, each->schema());
    }
  };
}

Renderer render_diagnosis(const Diagnosis& diagnosis) {
  return [&diagnosis](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::table) {
      write_checks(out, paint, diagnosis);
      return;
    }
    write_diagnosis_json(out, diagnosis);
  };
}

}  // namespace gpubench
