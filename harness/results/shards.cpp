#include "results/shards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/files.h"
#include "core/units.h"
#include "results/selection.h"
#include "results/speedups.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

constexpr int kMostShards = 100'000;

// From 0. A job array that starts at 1 gets the parts in order.
int part_of(const Shard& shard) { return (shard.index + shard.count - 1) % shard.count; }

// What the cases that must be in one shard have in common.
std::vector<std::string> units_of(const Plan& plan) {
  const auto unit_of = [&](const Case& item) {
    const Case& measured = item.same_as ? plan.cases[*item.same_as] : item;
    return id_without_gpus(measured.variant ? Case{.id = measured.variant->group,
                                                   .benchmark = measured.benchmark,
                                                   .schema = measured.schema}
                                            : measured);
  };
  std::vector<std::string> units(plan.cases.size());
  std::ranges::transform(plan.cases, units.begin(), unit_of);
  // A skipped variant borrows no measurement, but follows the others of its shape.
  for (const std::vector<std::size_t>& group : variant_groups(plan)) {
    const auto borrows = [&](std::size_t index) { return plan.cases[index].same_as.has_value(); };
    if (const auto borrower = std::ranges::find_if(group, borrows); borrower != group.end()) {
      for (const std::size_t index : group) units[index] = units[*borrower];
    }
  }
  return units;
}

class Merger {
 public:
  void add(Results part, int number) {
    std::vector<std::size_t> places;
    places.reserve(part.plan.devices.size());
    for (const DeviceInfo& device : part.plan.devices) places.push_back(place_of(device, part));
    const std::size_t offset = whole_.plan.cases.size();
    std::map<std::size_t, std::size_t> seen_on;
    std::map<std::pair<std::size_t, std::string>, std::size_t> turn_of_group;
    for (Case& item : part.plan.cases) {
      item.device = places[item.device];
      if (item.same_as) *item.same_as += offset;
      std::size_t& next = seen_on[item.device];
      const std::size_t turn =
          item.variant
              ? turn_of_group.try_emplace({item.device, item.variant->group}, next).first->second
              : next;
      next = std::max(next, turn + 1);
      turns_.emplace_back(item.device, item.entry, turn, number);
      whole_.plan.cases.push_back(std::move(item));
    }
    std::ranges::move(part.measurements, std::back_inserter(whole_.measurements));
    std::ranges::move(part.soaks, std::back_inserter(whole_.soaks));
    hosts_.insert(part.context.host);
    whole_.complete = whole_.complete && part.complete;
    if (offset > 0 && part.context.date < whole_.context.date) return;
    whole_.context = std::move(part.context);
    whole_.plan.name = part.plan.name;
    whole_.plan.workloads = part.plan.workloads;
    whole_.file = part.file;
  }

  Results finish(std::vector<std::string> absent) && {
    restore_order();
    whole_.complete = whole_.complete && absent.empty();
    whole_.context.host = fmt::to_string(fmt::join(hosts_, ","));
    whole_.context.shard.reset();
    whole_.context.rank.reset();
    whole_.context.absent_shards = std::move(absent);
    for (const auto& [place, cards] : cards_) {
      if (cards.size() < 2) continue;
      DeviceInfo& device = whole_.plan.devices[place];
      device.uuid.clear();
      device.pci_address.clear();
      device.partition.clear();
      device.serial.clear();
      for (Case& item : whole_.plan.cases) {
        if (item.device != place || item.status != Status::ok) continue;
        item.warnings.push_back(
            {"several_devices",
             fmt::format("the run's shards were measured on {} devices or drivers of this model",
                         cards.size())});
      }
    }
    return std::move(whole_);
  }

 private:
  std::size_t place_of(const DeviceInfo& device, const Results& part) {
    std::vector<DeviceInfo>& devices = whole_.plan.devices;
    const std::size_t place =
        std::ranges::find(devices, device.id, &DeviceInfo::id) - devices.begin();
    if (place == devices.size()) devices.push_back(device);
    if (devices[place].name != device.name) {
      throw InputError(
          {printable(part.file)},
          fmt::format("this shard ran on {}, and another on {}, so they cannot be merged",
                      in_quotes(device.name), in_quotes(devices[place].name)));
    }
    cards_[place].insert(fmt::format("{} {} {} {} {}", part.context.host, device.uuid,
                                     device.pci_address, device.partition, device.driver));
    return place;
  }

  // The cases were dealt out in turn.
  void restore_order() {
    std::vector<std::size_t> order(turns_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return turns_[index]; });
    std::vector<std::size_t> places(order.size());
    std::vector<Case> cases;
    std::vector<Measurement> measurements;
    for (const std::size_t index : order) {
      places[index] = cases.size();
      cases.push_back(std::move(whole_.plan.cases[index]));
      measurements.push_back(std::move(whole_.measurements[index]));
    }
    for (Case& item : cases) {
      if (item.same_as) item.same_as = places[*item.same_as];
    }
    whole_.plan.cases = std::move(cases);
    whole_.measurements = std::move(measurements);
  }

  Results whole_{.complete = true};
  std::vector<std::tuple<std::size_t, std::size_t, std::size_t, int>> turns_;
  std::set<std::string> hosts_;
  std::map<std::size_t, std::set<std::string>> cards_;
};

}  // namespace

bool is_valid(const Shard& shard) {
  return shard.count >= 1 && shard.count <= kMostShards && shard.index >= 0 &&
         shard.index <= shard.count;
}

Shard parse_shard(std::string_view text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() == 2 && !parts[0].empty() && !parts[1].empty()) {
    const auto number = [](const std::string& part) {
      return static_cast<int>(std::clamp<std::int64_t>(parse_count(part), -1, kMostShards + 1));
    };
    if (Shard shard{.index = number(parts[0]), .count = number(parts[1])}; is_valid(shard))
      return shard;
  }
  throw InputError(fmt::format("expected I/N, with I from 1 to N or from 0 to N - 1, found {}",
                               in_quotes(text)));
}

Shard keep_shard(Plan& plan, Shard shard, const Context& context) {
  std::map<std::string, std::size_t> turns;
  const std::vector<std::string> units = units_of(plan);
  std::vector<std::size_t> turn_of;
  turn_of.reserve(plan.cases.size());
  shard.plan_hash = content_hash(
      fmt::format("{} {} {}", plan.name, context.build, context.soak_seconds.value_or(0)));
  for (const Case& item : plan.cases) {
    turn_of.push_back(turns.try_emplace(units[turn_of.size()], turns.size()).first->second);
    const MeasureSettings& measure = item.measure;
    shard.plan_hash = content_hash(fmt::format("{} {} {} {} {} {} {} {}", shard.plan_hash, item.id,
                                               turn_of.back(), item.recipe ? item.kernel_hash : "",
                                               name_of(measure.cache), name_of(measure.launch),
                                               name_of(measure.statistic), item.concurrent));
  }
  if (std::cmp_less(turns.size(), shard.count)) {
    throw InputError({"--shard"}, fmt::format("the suite can be cut into at most {}",
                                              counted(turns.size(), "part")));
  }
  Results results{.plan = std::move(plan)};
  keep_cases(results, [&](const Case& item) {
    return std::cmp_equal(turn_of[&item - results.plan.cases.data()] % shard.count, part_of(shard));
  });
  plan = std::move(results.plan);
  return shard;
}

std::vector<std::string> absent_shards(const std::set<int>& indices, int count) {
  std::vector<std::string> absent;
  for (int index = 1; index <= count; ++index) {
    if (indices.contains(index) || indices.contains(index % count)) continue;
    absent.push_back(fmt::format("{}/{}", index, count));
    if (index == count) absent.back() += fmt::format(" (or 0/{})", count);
  }
  return absent;
}

void merge_shards(std::vector<Results>& runs) {
  std::map<std::pair<std::string, int>, std::map<int, Results>> jobs;
  std::vector<Results> wholes;
  for (Results& run : runs) {
    const std::optional<Shard> shard = run.context.shard;
    if (!shard) {
      wholes.push_back(std::move(run));
      continue;
    }
    jobs[{shard->plan_hash, shard->count}][part_of(*shard)] = std::move(run);
  }
  for (auto& [job, parts] : jobs) {
    Merger merger;
    std::set<int> indices;
    for (const auto& [number, part] : parts) indices.insert(number + 1);
    for (auto& [number, part] : parts) merger.add(std::move(part), number);
    wholes.push_back(std::move(merger).finish(absent_shards(indices, job.second)));
  }
  std::ranges::stable_sort(wholes, {}, [](const Results& run) { return run.context.date; });
  runs = std::move(wholes);
}

std::string describe_absent_shards(const Results& run) {
  const std::vector<std::string>& absent = run.context.absent_shards;
  if (absent.empty()) return "";
  return fmt::format("{} {} {} absent", absent.size() == 1 ? "shard" : "shards",
                     fmt::join(absent, ", "), absent.size() == 1 ? "is" : "are");
}

}  // namespace gpubench
