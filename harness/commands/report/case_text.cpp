#include "commands/report/case_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/units.h"
#include "results/imported.h"
#include "results/shards.h"
#include "suite/plan.h"

namespace gpubench {

std::string param_text(const Case& item, std::string_view name) {
  const auto changed = std::ranges::find(item.substitutions, name, &Substitution::param);
  if (changed != item.substitutions.end()) return changed->requested + " -> " + changed->used;
  auto entry = std::ranges::find(item.requested, name, &Params::Entry::first);
  if (entry == item.requested.end()) {
    const Value* tuned =
        std::ranges::count(item.tunable, name) != 0 ? item.params.find(name) : nullptr;
    return tuned != nullptr ? to_text(*tuned) : "";
  }
  const std::size_t mark = item.id.find("/" + entry->first + "=", item.benchmark.size());
  if (mark == std::string::npos) return to_text(entry->second);
  const std::size_t start = mark + name.size() + 2;
  const std::size_t end = ++entry == item.requested.end()
                              ? item.id.size()
                              : item.id.find("/" + entry->first + "=", start);
  return item.id.substr(start, end - start);
}

double relative_reach(const Summary& summary) {
  if (!summary.interval) return std::numeric_limits<double>::infinity();
  return std::max(summary.value - summary.interval->low, summary.interval->high - summary.value) /
         summary.value;
}

std::string interval_text(const Summary& summary) {
  if (!summary.interval) return "unknown";
  const double reach = relative_reach(summary);
  if (constexpr double kLopsided = 0.25; reach > kLopsided) {
    return format_seconds(summary.interval->low) + " to " + format_seconds(summary.interval->high);
  }
  // Rounded up, so that it never claims more than is known.
  return fmt::format("+-{:.1f}%", std::ceil(1000 * reach) / 10);
}

std::string bounds_text(const std::optional<Interval>& ratios) {
  // The ends are rounded outwards, so that they never claim more than is known.
  return ratios ? fmt::format("{:.2f} to {:.2f}", std::floor(100 * ratios->low) / 100,
                              std::ceil(100 * ratios->high) / 100)
                : "interval unknown";
}

std::string figure_text(const CaseFigures& figures, const Metric& metric) {
  const std::optional<double> value = figures.value(metric);
  if (!value) return "";
  std::string text = format_metric(metric, *value);
  if (metric != metrics::kSpeedup || !figures.speedup) return text;
  return fmt::format("{} {} ({})", text, rival_name(*figures.speedup->over),
                     bounds_text(figures.speedup->interval));
}

const char* word_for_ok(const Results& results) {
  if (results.only_planned()) return "planned";
  return results.imported() ? "imported" : "verified";
}

std::string incompleteness(const Results& results) {
  const std::string absent = describe_absent_shards(results);
  return "The run is incomplete" + (absent.empty() ? "" : ": " + absent) + ".";
}

std::string closing_line(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const auto with = [&](Status status) { return std::ranges::count(cases, status, &Case::status); };
  const auto unverified =
      results.only_planned() ? 0 : std::ranges::count_if(cases, &Case::is_unverified);
  const std::string line =
      fmt::format("{}: {} {}, {}{} skipped, {} failed.", counted(cases.size(), "case"),
                  with(Status::ok) - unverified, word_for_ok(results),
                  unverified > 0 ? fmt::format("{} unverified, ", unverified) : "",
                  with(Status::skipped), with(Status::failed));
  if (!results.only_planned())
    return results.complete ? line : line + " " + incompleteness(results);
  const Interval estimate = estimate_duration(results.plan);
  const std::string low = format_duration(estimate.low);
  const std::string high = format_duration(estimate.high);
  return fmt::format("{} A run would take roughly {}.", line,
                     low == high ? low : low + " to " + high);
}

std::string convention_text(const Results& results, const Work& work) {
  if (!knows_method(results)) return "";
  if (work.convention == ByteConvention::bus) return "bus";
  std::string text = work.convention == ByteConvention::payload ? "payload" : "read+write";
  if (work.flows <= 1) return text;
  if (work.counted_flows == work.flows) return fmt::format("{}, sum of {} flows", text, work.flows);
  return fmt::format("{}, {}{} of {} flows", text, work.counted_flows > 1 ? "sum of " : "",
                     work.counted_flows, work.flows);
}

std::string describe_substitution(const Substitution& change) {
  return fmt::format("{} is run in place of {}, since {}", change.used, change.requested,
                     change.reason);
}

std::string describe_device(const DeviceInfo& device) {
  std::string text =
      device.name.starts_with(device.id + " (") ? device.name : device.id + ": " + device.name;
  if (!device.arch.empty()) text += " (" + device.arch + ")";
  if (!device.is_gpu && device.runs_simt) text += ", a CPU";
  if (!device.is_gpu && device.processors > 0) text += ", " + counted(device.processors, "thread");
  if (device.warp_sizes.size() > 1) text += fmt::format(", warps of {}", device.warp_size);
  if (!device.driver.empty()) text += ", driver " + device.driver;
  if (device.assumed) text += ", assumed and not present";
  return text;
}

}  // namespace gpubench
