// The parts of the page that are text: warnings, every result, and where it was measured.
#include <fmt/format.h>

#include <algorithm>

#include "commands/report/comparison_table.h"
#include "commands/report/html/sections.h"
#include "commands/report/results_table.h"
#include "core/units.h"

namespace gpubench::html {
namespace {

constexpr std::size_t kMostRows = 10'000;
constexpr std::size_t kLongestOpenTable = 40;

using Facts = std::vector<std::pair<std::string, std::string>>;

std::string facts_html(const Facts& facts) {
  std::string html;
  for (const auto& [name, value] : facts) {
    if (!value.empty()) html += element("dt", name) + element("dd", value);
  }
  return wrap("dl", html);
}

std::string remarks_html(const Results& run, const std::vector<Remark>& remarks, const char* lead,
                         std::string_view noun) {
  std::vector<std::string> items;
  items.reserve(remarks.size());
  for (const Remark& remark : remarks) {
    items.push_back(element("p", lead + remark.message) +
                    element("p", remark.subject(run), "aside"));
  }
  return list(items, noun, "remarks");
}

std::string device_figure(const DeviceInfo& device) {
  const auto size = [](std::int64_t bytes) {
    return bytes > 0 ? format_bytes(static_cast<double>(bytes)) : "";
  };
  const std::optional<double>& peak = device.peak_bytes_per_s;
  return figure(
      describe_device(device), "",
      facts_html(
          {{"memory", size(device.memory_bytes)},
           {"cache", size(device.cache_bytes)},
           {"peak", peak ? joined({format_rate(*peak, "B/s"), device.peak_origin}, ": ") : ""},
           {"UUID", device.uuid},
           {"PCI address", device.pci_address},
           {"partition", device.partition},
           {"modes", joined({device.mig ? "MIG" : "", device.mps ? "MPS" : "",
                             device.confidential ? "Confidential Computing" : ""})},
           {"notices", joined(device.notices, "; ")}}));
}

}  // namespace

Section runs_section(std::span<const Results> runs) {
  if (runs.size() < 2) return {};
  return {"runs", "Runs", "Apart from this table and the trends, the page is about the newest run.",
          table(tabulate_runs(runs), kMostRows)};
}

Section warnings_section(const Results& run, Findings findings) {
  return {"warnings", "Warnings and skips", "",
          remarks_html(run, skips_of(findings), "Skipped: ", "reasons for skips") +
              remarks_html(run, warnings_of(findings), "", "warnings")};
}

Section results_section(const Results& run) {
  const ResultsTables tables = tabulate_results(run, Marks::footnotes, Pairs::as_rows);
  std::string html;
  std::size_t shown = 0;
  for (const BenchmarkTable& each : tables.benchmarks) {
    if (shown == kMostRows) break;
    const std::size_t rows = each.table.rows.size();
    const std::string content = table(each.table, kMostRows - shown);
    if (each.kind == BenchmarkTable::Kind::cases) shown = std::min(shown + rows, kMostRows);
    const std::string device = run.plan.devices.size() > 1 ? run.device_of(*each.first).id : "";
    html += element("h3", joined({each.first->benchmark, device}, " on ")) +
            element("p", each.shared, "aside") +
            (rows > kLongestOpenTable ? folded(counted(rows, "case"), content) : content);
  }
  std::string notes;
  for (std::size_t i = 0; i < std::min(tables.footnotes.size(), kMostRows); ++i) {
    notes += element("p", fmt::format("[{}] {}", i + 1, tables.footnotes[i]), "aside");
  }
  notes += cap_notice(kMostRows, tables.footnotes.size(), "footnotes");
  return {"results", "Results", "",
          html + cap_notice(shown, run.plan.cases.size(), "cases") +
              folded(counted(tables.footnotes.size(), "footnote"), notes)};
}

Section context_section(const Results& run) {
  const Context& context = run.context;
  std::vector<std::string> command(context.command.size());
  std::ranges::transform(context.command, command.begin(), shell_quote);
  std::vector<std::string> figures{
      figure("This run", "",
             facts_html({{"file", run.file},
                         {"tool", context.tool},
                         {"date", context.date},
                         {"host", context.host},
                         {"system", context.system},
                         {"command", joined(command, " ")},
                         {"suite", context.suite},
                         {"gpubench", joined({context.gpubench, context.build}, ", build ")},
                         {"seed", run.imported() ? "" : std::to_string(context.seed)},
                         {"processors", context.cpu_affinity},
                         {"NUMA nodes", context.numa_nodes},
                         {"memory policy", context.memory_policy},
                         {"CPU governor", context.cpu_governor}}))};
  for (const DeviceInfo& device : run.plan.devices) figures.push_back(device_figure(device));
  if (run.comparison && !run.comparison->baseline.empty()) {
    std::vector<std::string> items;
    for (const BaselineRun& each : run.comparison->baseline) {
      items.push_back(element("span", describe_baseline(each)));
    }
    figures.push_back(figure("Baseline", "", list(items, "runs", "notes")));
  }
  return {"context", "Context", "", figure_grid(figures, figures.size())};
}

}  // namespace gpubench::html
