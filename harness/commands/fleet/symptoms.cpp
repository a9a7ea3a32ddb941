#include "commands/fleet/symptoms.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>
#include <map>
#include <set>

#include "commands/fleet/splits.h"
#include "core/units.h"
#include "model/consequences.h"

namespace gpubench::fleet {
namespace {

constexpr std::size_t kFewestPeers = 3;
constexpr std::size_t kEnoughForOwnSpread = 30;
constexpr double kFalseAlarms = 1e-3;
constexpr double kTwofold = 1;  // As a share of the time.

struct Entry {
  std::size_t member;
  const Record* record;
};

// The records of one model that should agree.
struct Cohort {
  std::vector<Entry> entries;
  std::uint32_t method = 0;  // The commonest.
  std::size_t compared = 0;  // Those that have it.
  // Those that set the standard, and their figures: the fast group, if a quarter or more are slow.
  std::size_t standard = 0;
  double median = 0;
  double spread = 0;
  double mean = 0;                  // Of those that stall least, who may be few.
  double threshold = 0;             // The median of theirs, so that no host excuses itself.
  std::optional<double> slow_from;  // Where they split.
};

// What limits the verdict on one model. The whole numbers are families of cases.
struct Caveats {
  std::set<std::pair<double, std::uint32_t>> blind;
  std::set<std::uint32_t> unjudged;
  std::set<std::uint32_t> of_few;
  std::map<std::uint32_t, std::uint32_t> of_none;     // With the reason.
  std::optional<std::pair<Entry, double>> lone_fast;  // With its ratio.
};

std::string figure_text(const Record& record, double seconds) {
  if (record.loads > 0) return format_seconds(seconds / record.loads);
  if (record.flop_count > record.bytes && !record.of_host)
    return format_rate(record.flop_count / seconds, "FLOP/s");
  return record.bytes > 0 ? format_rate(record.bytes / seconds, "B/s") : format_seconds(seconds);
}

class Examiner {
 public:
  Examiner(const FleetResults& fleet, std::optional<double> threshold)
      : fleet_(fleet), threshold_(threshold) {
    found_.worst_ratio.resize(fleet.members.size());
    found_.judged.resize(fleet.members.size());
    std::size_t records = 1;
    for (const Member& member : fleet.members) records += member.records.size();
    // So that a healthy fleet of any size shows a slow device once in a thousand times.
    chance_per_record_ = kFalseAlarms / static_cast<double>(records);
    deviations_ =
        boost::math::quantile(boost::math::complement(boost::math::normal(), chance_per_record_));
  }

  Examination run() && {
    std::map<std::string, std::vector<std::size_t>> models;
    for (std::size_t index = 0; index < fleet_.members.size(); ++index) {
      models[fleet_.members[index].model].push_back(index);
    }
    for (const auto& [model, members] : models) examine_model(model, members);
    for (const std::size_t index : unseen_) found_.judged[index] = false;
    for (std::size_t index = 0; index < fleet_.members.size(); ++index) add_failures(index);
    return std::move(found_);
  }

 private:
  // A link is held to the same link of other hosts, since a host's links need not be alike. A
  // collective is held to those of hosts with as many GPUs.
  using Key = std::tuple<std::uint32_t, int, int, bool>;

  static Key key_of(const Member& member, const Record& record, bool by_link) {
    if (record.of_host) return {record.family, -1, -1 - member.info.gpu_count, false};
    if (record.partner < 0) return {record.family, -1, -1, false};
    return by_link ? Key{record.family, member.info.index, record.partner, record.sends}
                   : Key{record.family, -1, 0, false};
  }

  void examine_model(const std::string& model, const std::vector<std::size_t>& members) {
    std::set<std::string_view> hosts;
    for (const std::size_t index : members) hosts.insert(fleet_.members[index].machine);
    const bool by_link = hosts.size() >= kFewestPeers;
    std::map<Key, Cohort> cohorts;
    for (const std::size_t index : members) {
      const Member& member = fleet_.members[index];
      for (const Record& record : member.records)
        cohorts[key_of(member, record, by_link)].entries.push_back({index, &record});
    }
    // Unlike links split by design.
    for (auto& [key, cohort] : cohorts) describe(cohort, std::get<2>(key) < 0 || by_link);
    if (by_link) excuse_odd_links(cohorts);
    std::vector<double> spreads;
    for (const auto& [key, cohort] : cohorts) {
      if (cohort.standard >= kFewestPeers) spreads.push_back(cohort.spread);
    }
    caveats_ = {};
    const double typical_spread = spreads.empty() ? 0 : median(spreads);
    for (auto& [key, cohort] : cohorts) {
      // A few devices may agree by chance.
      if (cohort.standard < kEnoughForOwnSpread)
        cohort.spread = std::max(cohort.spread, typical_spread);
      for (const Entry& entry : cohort.entries) examine_entry(entry, cohort);
      if (cohort.entries.front().record->of_host) {
        find_absent_hosts(cohort, members);
      } else if (std::get<2>(key) < 0 || by_link) {
        find_absent(key, cohort, members);
      }
    }
    add_notes(model);
  }

  [[nodiscard]] double threshold_of(const Record& record, const Cohort& cohort) const {
    return threshold_.value_or(std::min(record.threshold, cohort.threshold));
  }

  // The least difference that matters, and that the timer can show.
  [[nodiscard]] double least_difference(const Record& record, const Cohort& cohort) const {
    return std::max(threshold_of(record, cohort), 1.01 * record.tick);
  }

  void describe(Cohort& cohort, bool should_be_alike) const {
    std::map<std::uint32_t, std::vector<double>> by_method;
    for (const Entry& entry : cohort.entries) {
      if (entry.record->status == Status::ok)
        by_method[entry.record->method].push_back(entry.record->seconds);
    }
    if (by_method.empty()) return;
    auto& [method, times] = *std::ranges::max_element(
        by_method, {}, [](const auto& each) { return each.second.size(); });
    cohort.method = method;
    cohort.compared = times.size();
    std::ranges::sort(times);
    std::vector<double> thresholds(cohort.entries.size());
    std::ranges::transform(cohort.entries, thresholds.begin(),
                           [](const Entry& entry) { return entry.record->threshold; });
    cohort.threshold = median(thresholds);
    double least = 0;
    std::vector<double> means;
    for (const Entry& entry : cohort.entries) {
      if (entry.record->method != method) continue;
      least = std::max(least, least_difference(*entry.record, cohort));
      means.push_back(entry.record->mean);
    }
    const double chance = chance_per_record_ * static_cast<double>(times.size());
    const std::size_t fast = should_be_alike ? count_fast(times, least, chance) : times.size();
    cohort.slow_from = fast < times.size() ? std::optional(times[fast]) : std::nullopt;
    if (4 * fast <= 3 * times.size()) times.resize(fast);
    cohort.standard = times.size();
    cohort.median = median(times);
    cohort.spread = relative_spread(times);
    std::ranges::sort(means);
    cohort.mean = std::max(cohort.median, means[means.size() / (should_be_alike ? 10 : 2)]);
  }

  // A few fast links of one host do not make every other host's slow. Most of its links do.
  void excuse_odd_links(std::map<Key, Cohort>& cohorts) const {
    using HostsCase = std::pair<std::string_view, std::uint32_t>;
    std::map<HostsCase, std::vector<Cohort*>> led_by;
    std::map<std::uint32_t, std::size_t> links;
    for (auto& [key, cohort] : cohorts) {
      if (std::get<2>(key) < 0) continue;
      ++links[std::get<0>(key)];
      if (cohort.standard != 1 || cohort.compared == 1) continue;
      const Entry& fast = *std::ranges::find(
          cohort.entries, cohort.median, [](const Entry& each) { return each.record->seconds; });
      led_by[{fleet_.members[fast.member].machine, std::get<0>(key)}].push_back(&cohort);
    }
    for (const auto& [leader, led] : led_by) {
      if (2 * led.size() > links[leader.second]) continue;
      for (Cohort* cohort : led) describe(*cohort, false);
    }
  }

  void add_failures(std::size_t index) {
    for (const Record& record : fleet_.members[index].failures) {
      std::string message = fleet_.texts[record.message];
      if (record.outdated)
        message += fmt::format(" (in an earlier run, of {})", fleet_.runs[record.run].age.first);
      add(Kind::failed, {index, &record}, std::move(message));
    }
  }

  void add(Kind kind, const Entry& entry, std::string message, std::optional<double> ratio = {}) {
    found_.symptoms.push_back({kind, entry.member, entry.record, fleet_.texts[entry.record->id],
                               std::move(message), ratio,
                               kind == Kind::skipped && entry.record->status == Status::ok});
  }

  void add_missed(const Entry& entry, std::string message, std::optional<double> ratio = {}) {
    add(Kind::slow, entry, std::move(message), ratio);
    found_.symptoms.back().is_unlike_kind = true;
  }

  void examine_entry(const Entry& entry, const Cohort& cohort) {
    const Record& record = *entry.record;
    const std::string& message = fleet_.texts[record.message];
    if (record.status == Status::failed) return;
    if (record.status == Status::ok) {
      examine_time(entry, cohort);
    } else if (cohort.compared > 0 || record.expectation) {
      // The file's own finding covers what an unfinished run left out.
      const Code code = Code::read(fleet_.texts[record.reason_code]);
      const bool cut_off =
          !fleet_.runs[record.run].complete && consequence_of(code).severity == Severity::cut_off;
      if (!cut_off) add(Kind::skipped, entry, message);
    } else {
      caveats_.of_none.emplace(record.family, record.message);
    }
  }

  void examine_time(const Entry& entry, const Cohort& cohort) {
    const Record& record = *entry.record;
    const std::string& message = fleet_.texts[record.message];
    const bool has_peers = cohort.compared >= kFewestPeers;
    const bool missed = record.expectation == Fulfilment::missed;
    if (record.expectation == Fulfilment::not_judged) add(Kind::skipped, entry, message);
    if (has_peers && record.method != cohort.method) {
      add(Kind::skipped, entry,
          fmt::format("it cannot be compared: it has {}, and its peers have {}; give every host "
                      "the same release and suite",
                      fleet_.texts[record.method], fleet_.texts[cohort.method]));
    }
    if (has_peers || record.expectation) found_.judged[entry.member] = true;
    if (!has_peers && !record.expectation) caveats_.unjudged.insert(record.family);
    const bool is_split_off = cohort.slow_from && record.seconds >= *cohort.slow_from;
    if ((!has_peers && !is_split_off) || record.method != cohort.method) {
      if (missed) add_missed(entry, message);
      return;
    }
    constexpr double kWorthSaying = 0.1;
    const double ratio = record.seconds / cohort.median;
    const double threshold = threshold_of(record, cohort);
    const double limit =
        std::max(least_difference(record, cohort), std::expm1(deviations_ * cohort.spread));
    if (limit > std::max(threshold, kWorthSaying)) caveats_.blind.emplace(limit, record.family);
    if (limit > threshold && limit >= kTwofold) unseen_.insert(entry.member);
    examine_speed(entry, ratio, limit);
    note_ratio(entry, ratio);
    if (ratio - 1 <= limit && !is_split_off) {
      missed ? add_missed(entry, message, ratio) : examine_rounds(entry, cohort, limit);
      return;
    }
    const std::string peers =
        cohort.standard == cohort.compared
            ? std::to_string(cohort.compared)
            : fmt::format("the fastest {} of {}", cohort.standard, cohort.compared);
    const bool every_round =
        record.rounds > 1 && (record.fastest_round / cohort.median) - 1 > threshold;
    add(Kind::slow, entry,
        fmt::format("{}; the median of {} is {}{}{}{}", figure_text(record, record.seconds), peers,
                    figure_text(record, cohort.median),
                    every_round ? fmt::format("; slow in all {} rounds", record.rounds) : "",
                    missed ? "; " + message : "", record.unverified ? "; unverified" : ""),
        ratio);
  }

  void note_ratio(const Entry& entry, double ratio) {
    std::optional<double>& worst = found_.worst_ratio[entry.member];
    if (!entry.record->of_host) worst = std::max(worst, std::optional(ratio));
  }

  // One link may be wired better than the rest, but no device is nearly twice as fast as its model.
  void examine_speed(const Entry& entry, double ratio, double limit) {
    constexpr double kFarFaster = 0.5;
    constexpr double kTooFast = 0.75;
    if (entry.record->partner < 0 && ratio * (1 + std::max(kTooFast, limit)) < 1) {
      add(Kind::skipped, entry,
          fmt::format("it is {:.1f} times as fast as its peers, so either its time or all of "
                      "theirs cannot be trusted",
                      1 / ratio));
    } else if (ratio * (1 + std::max(kFarFaster, limit)) < 1 && !caveats_.lone_fast) {
      caveats_.lone_fast = {entry, ratio};
    }
  }

  // The median hides a GPU that is slow only at times. One slow round may be chance, unless it is
  // far slower, and a CPU's may be its neighbours'.
  void examine_rounds(const Entry& entry, const Cohort& cohort, double limit) {
    const Record& record = *entry.record;
    if (!fleet_.members[entry.member].info.is_gpu) return;
    constexpr double kFarSlower = 5;  // Times as slow as two rounds may be.
    const double most = 1 + std::max(kTwofold, limit);
    if (const double ratio = record.second_slowest_round / cohort.median; ratio > most) {
      add(Kind::slow, entry,
          fmt::format("{} or worse in two of {} rounds; the median of its peers is {}",
                      figure_text(record, record.second_slowest_round), record.rounds,
                      figure_text(record, cohort.median)),
          ratio);
    } else if (record.mean > most * cohort.mean) {
      add(Kind::slow, entry,
          fmt::format("some launches stall, so its mean is {}; that of its steadiest peers is {}",
                      figure_text(record, record.mean), figure_text(record, cohort.mean)),
          record.mean / cohort.mean);
    } else if (record.slowest_round > kFarSlower * most * cohort.mean) {
      add(Kind::slow, entry,
          fmt::format("{} in one of {} rounds; the median of its peers is {}",
                      figure_text(record, record.slowest_round), record.rounds,
                      figure_text(record, cohort.median)),
          record.slowest_round / cohort.median);
    }
  }

  // A case that half of those who could have run it did run.
  void find_absent(const Key& key, const Cohort& cohort, const std::vector<std::size_t>& members) {
    const int gpu = std::get<1>(key);
    const Record& example = *cohort.entries.front().record;
    // Without a look at every device, since each may have run cases of its own.
    if (gpu < 0 && members.size() > cohort.entries.size() + cohort.compared) {
      if (cohort.compared > 0) caveats_.of_few.insert(example.family);
      return;
    }
    std::vector<std::size_t> absent;
    auto entry = cohort.entries.begin();
    for (const std::size_t index : members) {
      while (entry != cohort.entries.end() && entry->member < index) ++entry;
      const bool has_it = entry != cohort.entries.end() && entry->member == index;
      if (!has_it && (gpu < 0 || fleet_.members[index].info.index == gpu)) absent.push_back(index);
    }
    if (absent.size() > cohort.compared) {
      if (cohort.compared > 0) caveats_.of_few.insert(example.family);
      return;
    }
    for (const std::size_t index : absent) {
      // The host's own finding covers links to a GPU that it lacks.
      if (std::get<2>(key) >= fleet_.members[index].info.gpu_count && gpu >= 0) continue;
      found_.symptoms.push_back(
          {.kind = Kind::missing,
           .member = index,
           .id = fleet_.texts[gpu < 0 ? example.family : example.id],
           .message = fmt::format("it has no result, and {} have", cohort.compared)});
    }
  }

  // Likewise for a collective, which only one GPU of each host has a result of.
  void find_absent_hosts(const Cohort& cohort, const std::vector<std::size_t>& members) {
    const Entry& example = cohort.entries.front();
    std::set<std::string_view> seen;
    for (const Entry& entry : cohort.entries) seen.insert(fleet_.members[entry.member].machine);
    std::vector<std::size_t> absent;
    for (const std::size_t index : members) {
      const Member& member = fleet_.members[index];
      const bool is_alike = member.info.gpu_count == fleet_.members[example.member].info.gpu_count;
      if (is_alike && seen.insert(member.machine).second) absent.push_back(index);
    }
    if (absent.size() > cohort.compared) {
      if (cohort.compared > 0) caveats_.of_few.insert(example.record->family);
      return;
    }
    for (const std::size_t index : absent) {
      found_.symptoms.push_back(
          {.kind = Kind::missing,
           .member = index,
           .id = fleet_.texts[example.record->family],
           .message = fmt::format("its host has no result, and {} have", cohort.compared)});
    }
  }

  void add_notes(const std::string& model) {
    const auto& [blind, unjudged, of_few, of_none, lone_fast] = caveats_;
    const Texts& texts = fleet_.texts;
    const auto note = [&](Code code, const std::string& text) {
      found_.notes.push_back({code, model + ": " + text});
    };
    if (!of_none.empty()) {
      const auto [family, reason] = *of_none.begin();
      note("skipped_by_all",
           fmt::format("every device skipped {}, such as {}: {}", counted(of_none.size(), "case"),
                       texts[family], texts[reason]));
    }
    if (!of_few.empty()) {
      note("run_by_few", fmt::format("most devices have no result for {}, such as {}",
                                     counted(of_few.size(), "case"), texts[*of_few.begin()]));
    }
    if (!unjudged.empty()) {
      note("few_peers",
           fmt::format("fewer than {} devices ran {}, which no 'expect' covers either, such as {}",
                       kFewestPeers, counted(unjudged.size(), "case"), texts[*unjudged.begin()]));
    }
    if (lone_fast) {
      const auto& [entry, ratio] = *lone_fast;
      const Member& member = fleet_.members[entry.member];
      note("faster", fmt::format("{} {} is {:.1f} times as fast as its peers in {}", member.host,
                                 member.info.id, 1 / ratio, texts[entry.record->id]));
    }
    if (blind.empty()) return;
    std::set<std::uint32_t> families;
    for (const auto& [limit, family] : blind) families.insert(family);
    const auto [limit, family] = *blind.rbegin();
    if (limit >= kTwofold) {
      found_.blind_spots.push_back(fmt::format(
          "{}: the times of {} scatter so much that a device twice as slow would pass; it would "
          "take {:.0f}%",
          model, texts[family], 100 * limit));
    }
    note("wide_scatter",
         fmt::format("devices differ so much in {} that one 10% slower would pass; at worst "
                     "{:.0f}%, in {}",
                     counted(families.size(), "case"), 100 * limit, texts[family]));
  }

  const FleetResults& fleet_;
  std::optional<double> threshold_;
  double deviations_ = 0;
  double chance_per_record_ = 0;
  Examination found_;
  std::set<std::size_t> unseen_;  // Members that could be twice as slow, and pass.
  Caveats caveats_;               // Of the model at hand.
};

}  // namespace

Examination examine(const FleetResults& fleet, std::optional<double> threshold) {
  return Examiner(fleet, threshold).run();
}

}  // namespace gpubench::fleet
