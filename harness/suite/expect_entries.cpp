#include "suite/expect_entries.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "suite/axis_reader.h"
#include "suite/combinations.h"
#include "suite/range.h"
#include "suite/variants.h"

namespace gpubench {
namespace {

Sweep read_where(const yaml::Document& document, const yaml::Node& node,
                 const WorkloadSchema& schema, std::int64_t& budget) {
  document.expect_keys(node, schema.param_names(), "'where'");
  Sweep where;
  where.reserve(node.entries.size());
  for (const yaml::Entry& entry : node.entries) {
    const ParamSpec& spec = *schema.find(entry.key->text);
    where.push_back(read_axis(document, *entry.value, spec, budget));
    std::vector<Value>& values = where.back().values;
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    if (!names_gpu(spec.role) && std::ranges::any_of(values, [&](const Value& value) {
          return stands_for_several(spec, value);
        })) {
      document.refuse(*entry.value, "a range in 'where' cannot be relative to the device");
    }
  }
  return where;
}

ExpectEntry read_entry(const yaml::Document& document, const yaml::Node& node,
                       const WorkloadSchema& schema, std::int64_t& budget) {
  const std::vector<const Metric*> expectable = schema.expectable_metrics();
  std::vector<std::string_view> keys{"device", "where"};
  for (const Metric* metric : expectable) keys.push_back(metric->key_in_expect);
  document.expect_keys(node, keys, "'expect'");
  ExpectEntry entry{.place = document.where(node)};
  if (const yaml::Node* device = node.find("device")) {
    entry.device = document.read(*device, "device", [](const std::string& text) { return text; });
  }
  if (const yaml::Node* where = node.find("where")) {
    entry.where = read_where(document, *where, schema, budget);
  }
  bool has_metric = false;
  for (const Metric* metric : expectable) {
    const std::string_view key = metric->key_in_expect;
    const yaml::Node* limit = node.find(key);
    if (limit == nullptr) continue;
    has_metric = true;
    if (to_lower(limit->text) == "any") continue;
    entry.limits.push_back(document.read(
        *limit, key, [&](const std::string& text) { return parse_expectation(*metric, text); }));
    entry.limits.back().device = entry.device;
  }
  if (!has_metric) {
    document.refuse(node, fmt::format("an entry of 'expect' needs a limit on one of {}",
                                      fmt::join(std::span(keys).subspan(2), ", ")));
  }
  return entry;
}

bool is_for(const ExpectEntry& entry, const DeviceInfo& device) {
  const std::string pattern = to_lower(entry.device);
  const std::string name = to_lower(device.name);
  const std::string count = fmt::format("{} x ", device.gpus_in_run.size());
  if (pattern.starts_with(count)) return glob_matches(pattern.substr(count.size()), name);
  return glob_matches(pattern, name) || glob_matches(pattern, device.id);
}

// All of them, if `device` is null.
ExpectIndex::Entries entries_for(const Benchmark& benchmark, const DeviceInfo* device) {
  ExpectIndex::Entries entries;
  for (const ExpectEntry& entry : benchmark.expect) {
    if (device == nullptr || is_for(entry, *device)) entries.push_back(&entry);
  }
  return entries;
}

// Those that say `any` only make their devices known.
ExpectIndex::Entries with_limits(ExpectIndex::Entries entries) {
  std::erase_if(entries, [](const ExpectEntry* entry) { return entry->limits.empty(); });
  return entries;
}

// A value that stands for several may match, once it has become them.
CaseValue case_value(const ParamSpec& spec, const Value* value) {
  return {.value = value, .is_open = value != nullptr && stands_for_several(spec, *value)};
}

CaseValues values_of(const Case& item) {
  return [&item](const ParamSpec& spec) {
    // A file is matched as it was written, and not as the path that it came to.
    const Value* written = item.requested.find(spec.name);
    return case_value(spec, written != nullptr ? written : item.params.find(spec.name));
  };
}

void strike_off_row(ExpectIndex& index, const Axes& row) {
  Axes named;
  std::vector<const ParamSpec*> overridden;
  for (const Axis* axis : row) {
    if (!std::ranges::binary_search(index.specs(), axis->spec)) continue;
    axis->from_command_line() ? overridden.push_back(axis->spec) : named.push_back(axis);
  }
  for_each_combination(named, [&](const Params& written) {
    index.strike_off([&](const ParamSpec& spec) -> CaseValue {
      if (const Value* value = written.find(spec.name)) return case_value(spec, value);
      if (!spec.fallback || std::ranges::count(overridden, &spec) != 0) return {.is_open = true};
      return {.value = &*spec.fallback};
    });
  });
}

void check_suits_variants(const ExpectEntry& entry, const Benchmark& benchmark) {
  const std::vector<Value>& all = benchmark.variant_axis.values;
  bool names_baseline = all.size() == 1;
  for (const Axis& axis : entry.where) {
    if (benchmark.variants->sets(axis.spec->name)) {
      throw InputError(axis.where, fmt::format("the variants set {}, so select them by 'variant'",
                                               axis.spec->name));
    }
    if (axis.spec == benchmark.variant_axis.spec &&
        std::ranges::count(axis.values, all.front()) != 0)
      names_baseline = true;
  }
  if (names_baseline && std::ranges::any_of(entry.limits, limits_speedup)) {
    throw InputError(entry.place, fmt::format("{} is the baseline, so it has no speedup to expect",
                                              in_quotes(to_text(all.front()))));
  }
}

}  // namespace

std::vector<ExpectEntry> read_expect(const yaml::Document& document, const yaml::Node& node,
                                     const WorkloadSchema& schema, std::int64_t& budget) {
  if (node.kind != yaml::Kind::list) return {read_entry(document, node, schema, budget)};
  std::vector<ExpectEntry> entries;
  entries.reserve(node.entries.size());
  for (const yaml::Entry& item : node.entries) {
    entries.push_back(read_entry(document, *item.value, schema, budget));
  }
  return entries;
}

void check_expect_has_cases(const Benchmark& benchmark) {
  if (benchmark.variants != nullptr) {
    for (const ExpectEntry& entry : benchmark.expect) check_suits_variants(entry, benchmark);
  }
  ExpectIndex index(entries_for(benchmark, nullptr));
  if (index.specs().empty()) return;
  for (const Sweep& row : benchmark.rows) strike_off_row(index, axes_of(benchmark, row));
  if (const ExpectIndex::Entries idle = index.remaining(); !idle.empty()) {
    throw InputError(idle.front()->place,
                     "no case of this benchmark matches this 'where'; it sees parameters as they "
                     "are written, so 'auto' where one is left to that");
  }
}

ExpectIndex::Entries idle_expectations(const Benchmark& benchmark, std::span<const Case> cases) {
  ExpectIndex index(entries_for(benchmark, nullptr));
  for (const Case& item : cases) index.strike_off(values_of(item));
  return index.remaining();
}

DeviceExpectations::DeviceExpectations(const Benchmark& benchmark, const DeviceInfo& device)
    : device_known_(!entries_for(benchmark, &device).empty()),
      index_(with_limits(entries_for(benchmark, device_known_ ? &device : nullptr))) {}

void DeviceExpectations::attach_to(Case& item) {
  constexpr std::size_t kMostEntries = 100;
  // Other devices' entries cannot be judged, and only show what was expected there.
  constexpr std::size_t kMostShown = 10;
  const ExpectIndex::Entries entries =
      index_.find(values_of(item), device_known_ ? kMostEntries + 1 : kMostShown);
  if (entries.size() > kMostEntries) {
    throw InputError(entries.back()->place,
                     fmt::format("this takes {} over the limit of {} entries of 'expect' for one "
                                 "case on one device",
                                 in_quotes(item.id), kMostEntries));
  }
  for (const ExpectEntry* entry : entries) {
    for (const Expectation& limit : entry->limits) {
      if (item.variant && item.variant->position == 0 && limits_speedup(limit)) continue;
      item.expectations.push_back(limit);
      item.expectations.back().applies = device_known_;
    }
  }
  if (!device_known_ && !item.expectations.empty()) {
    item.warnings.push_back(
        {"no_expectation", "no entry of 'expect' is for this device, so a run exits 3"});
  }
  item.required = item.required || !item.expectations.empty();
}

void check_expectations_fit(const Case& item, const Benchmark& benchmark) {
  for (const Expectation& expectation : item.expectations) {
    if (item.variant && limits_speedup(expectation)) continue;
    const Metric& metric = *find_metric(item.schema.get(), expectation.metric);
    if (metric.can_be_expected == nullptr || metric.can_be_expected(item.work, item.params))
      continue;
    throw InputError(
        benchmark.expect.front().place,
        fmt::format("{} has no {} to expect; use 'time', or a 'where' that leaves this case out",
                    in_quotes(item.id), expectation.metric));
  }
}

}  // namespace gpubench
