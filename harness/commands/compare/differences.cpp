#include "commands/compare/differences.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/compare/defaults.h"
#include "commands/compare/pairing.h"
#include "core/statistics.h"
#include "core/units.h"
#include "workload/case_hashes.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

std::optional<double> usual_clock(const Measurement& measurement) {
  std::vector<double> clocks;
  for (const Round& round : measurement.rounds) {
    if (round.telemetry.clock_hz) clocks.push_back(*round.telemetry.clock_hz);
  }
  return clocks.empty() ? std::nullopt : std::optional(median(clocks));
}

std::string short_hash(const std::string& hash) {
  constexpr std::size_t kDigits = 12;
  return hash.substr(hash.find(':') + 1, kDigits);
}

std::string model_of(const DeviceInfo& device) {
  std::string facts = device.arch.empty() ? device.backend : device.arch + ", " + device.backend;
  if (device.is_gpu && device.processors > 1)
    facts += ", " + counted(device.processors, "multiprocessor");
  return fmt::format("{} ({})", device.name, facts);
}

// It was meant to run tuned, so a change in its time may be only that it did not.
bool lacks_its_tuning(const Case& item) {
  return has_code(item.warnings, "stale_tuning") || has_code(item.warnings, "not_tuned");
}

class Differences {
 public:
  Differences(CaseOf base, CaseOf fresh, bool across_devices)
      : base_(base),
        fresh_(fresh),
        of_device_(across_devices ? Effect::on_run : Effect::incomparable),
        other_model_(across_devices && !same_model(base.device(), fresh.device())) {}

  std::vector<Difference> find() && {
    const auto tool = [](const Results& run) {
      return run.imported() ? run.context.tool : "gpubench";
    };
    note("tool", tool(*base_.run), tool(*fresh_.run), Effect::incomparable);
    if (!same_model(base_.device(), fresh_.device())) {
      note("device", model_of(base_.device()), model_of(fresh_.device()), of_device_);
    }
    note("warp_size", base_.device().warp_size, fresh_.device().warp_size, of_device_);
    note("workload", base_.item().workload, fresh_.item().workload, Effect::incomparable);
    note("workload_version", base_.item().workload_version, fresh_.item().workload_version,
         versions_agree(base_.item(), fresh_.item()) ? Effect::on_run : Effect::incomparable);
    compare_params();
    compare_checks();
    compare_problems();
    compare_work();
    compare_methods();
    compare_resources();
    compare_surroundings();
    return std::move(found_);
  }

 private:
  template <typename T>
  void note(std::string_view field, const T& before, const T& after, Effect effect) {
    if (before == after) return;
    if constexpr (NamedEnum<T>) {
      note(field, name_of(before), name_of(after), effect);
    } else {
      found_.push_back({std::string(field), fmt::to_string(before), fmt::to_string(after), effect});
    }
  }

  // One that only a side has came or went with a release, or means nothing on its device.
  void compare_params() {
    const Case& item = fresh_.item();
    for (const auto& [name, after] : item.params) {
      const Value* before = base_.item().params.find(name);
      if (before == nullptr || *before == after) continue;
      if (name == kProblemHash || name == kCheckHash) continue;
      const ParamSpec* spec = find_spec(item, name);
      if (spec != nullptr && spec->type == ParamType::file) continue;  // Its hash is what counts.
      const bool automatic = spec != nullptr && spec->fallback == Value(kAuto);
      const bool tunable =
          std::ranges::count(item.tunable, name) + std::ranges::count(base_.item().tunable, name) >
          0;
      if (tunable && (lacks_its_tuning(item) || lacks_its_tuning(base_.item()))) {
        note(name, to_text(*before),
             to_text(after) + ", as one side's tuning is stale or absent; tune both",
             Effect::incomparable);
      }
      const bool chosen =
          tunable || (spec != nullptr && spec->is_method) || (automatic && other_model_);
      note(name, to_text(*before), to_text(after),
           chosen && !is_other_work(name) ? Effect::on_case : Effect::incomparable);
    }
  }

  void note_other_task(std::string_view field, std::string_view what) {
    found_.push_back(
        {.field = std::string(field),
         .sentence = fmt::format("{}; if that was meant, make the new run the baseline, or leave "
                                 "the case out with --exclude",
                                 what)});
  }

  [[nodiscard]] bool hash_differs(std::string_view name) const {
    const Value* before = base_.item().params.find(name);
    const Value* after = fresh_.item().params.find(name);
    return before != nullptr && after != nullptr && *before != *after;
  }

  // A kernel that is held to less may do less.
  void compare_checks() {
    const bool unverified = fresh_.item().is_unverified();
    if (base_.item().is_unverified() != unverified) {
      note_other_task("verified", unverified ? "its output was checked, and no longer is"
                                             : "its output is checked now, and was not before");
    } else if (hash_differs(kCheckHash)) {
      note_other_task(kCheckHash, "its check changed: the reference or a tolerance");
    }
  }

  void compare_problems() {
    const Params& before = base_.item().params;
    const Params& after = fresh_.item().params;
    if (hash_differs(kProblemHash)) {
      note_other_task(kProblemHash, "its arguments changed: a shape, type, scalar or data");
    } else if (before.has(kDataHash) != after.has(kDataHash)) {
      note_other_task(kDataHash, "only one side read its data from a file");
    } else if (before.has(kProblemHash) != after.has(kProblemHash)) {
      found_.push_back({.field = std::string(kProblemHash),
                        .effect = Effect::on_run,
                        .sentence = "one side did not record its kernels' shapes and checks, so a "
                                    "change there shows only if 'work' changed with it"});
    }
    const std::uint64_t old_seed = base_.run->context.data_seed;
    const std::uint64_t new_seed = fresh_.run->context.data_seed;
    if (old_seed != 0 && new_seed != 0) note("data_seed", old_seed, new_seed, Effect::incomparable);
  }

  void compare_work() {
    // On another model, `auto` may choose another amount, which is_other_work judges.
    if (other_model_ && fresh_.item().workload != kUsersWorkload && !fresh_.run->imported()) return;
    constexpr std::array kAmounts{std::pair{"bytes read", &Work::read_bytes},
                                  std::pair{"bytes written", &Work::written_bytes},
                                  std::pair{"bytes moved", &Work::payload_bytes},
                                  std::pair{"FLOP count", &Work::flop_count}};
    // Another tool's bytes are a rate times a time, and are 0 where it gave no rate.
    const bool imported = fresh_.run->imported();
    const double slack = imported ? 0.05 : 1e-9;
    for (const auto& [name, amount] : kAmounts) {
      const double before = base_.item().work.*amount;
      const double after = fresh_.item().work.*amount;
      if (imported && std::min(before, after) == 0) continue;
      if (std::abs(after - before) <= slack * std::max(before, after)) continue;
      note_other_task("work", fmt::format("its work changed: the {} went from {:.15g} to {:.15g}",
                                          name, before, after));
      return;
    }
  }

  // Neither a tuner nor another device excuses a default that a release changed, or a size with
  // which a launch moves other bytes.
  [[nodiscard]] bool is_other_work(std::string_view param) const {
    const Case& before = base_.item();
    const Case& after = fresh_.item();
    return sets_scale(after, param) && (before.workload_version != after.workload_version ||
                                        before.work.counted_bytes() != after.work.counted_bytes());
  }

  void compare_methods() {
    const MeasureSettings& before = base_.item().measure;
    const MeasureSettings& after = fresh_.item().measure;
    const Effect of_timer = other_model_ ? Effect::on_run : Effect::incomparable;
    note("timer", before.timer, after.timer, of_timer);
    note("cache", before.cache, after.cache, Effect::incomparable);
    note("launch", before.launch, after.launch, Effect::incomparable);
    note("concurrent", base_.item().concurrent, fresh_.item().concurrent, Effect::incomparable);
    note("statistic", before.statistic, after.statistic, Effect::incomparable);
    const Method& old_way = base_.measurement().rounds.front().method;
    const Method& new_way = fresh_.measurement().rounds.front().method;
    // Without a stream blocker, a sample includes the cost of submitting it.
    const bool ungated = old_way.gate == BlockerKind::none || new_way.gate == BlockerKind::none;
    note("gate", old_way.gate, new_way.gate, ungated ? of_timer : Effect::on_case);
    if (after.cache == CacheState::cold) {
      note("launches_per_sample", old_way.launches_per_sample, new_way.launches_per_sample,
           Effect::incomparable);
    }
    note("threshold", base_.item().threshold, fresh_.item().threshold, Effect::on_case);
  }

  void compare_resources() {
    const Counters& before = base_.measurement().counters;
    const Counters& after = fresh_.measurement().counters;
    if (!fresh_.item().schema) return;
    for (const ResourceCounter& resource : fresh_.item().schema->resource_counters) {
      const std::string name(resource.name);
      if (!before.contains(name) || !after.contains(name)) continue;
      const auto text = [&](const Counters& counters) {
        return resource.is_share ? fmt::format("{:.0f}%", 100 * counters.at(name))
                                 : fmt::to_string(counters.at(name));
      };
      note(name, text(before), text(after), Effect::on_case);
    }
  }

  // Which packages are loaded depends on the cases that a worker has had, so only those of both
  // sides count.
  void compare_pythons() {
    const std::optional<PythonInfo>& before = base_.measurement().python;
    const std::optional<PythonInfo>& after = fresh_.measurement().python;
    if (!before || !after) return;
    note("Python", before->version, after->version, Effect::on_run);
    for (const auto& [name, version] : after->packages) {
      if (before->packages.contains(name))
        note(name, before->packages.at(name), version, Effect::on_run);
    }
  }

  void compare_surroundings() {
    constexpr double kSameClock = 0.02;
    const Context& before = base_.run->context;
    const Context& after = fresh_.run->context;
    note("driver", base_.device().driver, fresh_.device().driver, Effect::on_run);
    note("host", before.host, after.host, Effect::on_run);
    note("the soak", format_duration(before.soak_seconds.value_or(0)),
         format_duration(after.soak_seconds.value_or(0)), Effect::on_run);
    note("the card", base_.device().uuid, fresh_.device().uuid, Effect::on_run);
    note("gpubench", before.gpubench, after.gpubench, Effect::on_run);
    note("the build's hash", short_hash(before.build), short_hash(after.build), Effect::on_run);
    const bool users_own = fresh_.item().workload == kUsersWorkload;
    note("the kernel hash of " + (users_own ? fresh_.item().benchmark : fresh_.item().workload),
         short_hash(base_.item().kernel_hash), short_hash(fresh_.item().kernel_hash),
         Effect::on_run);
    compare_pythons();
    const std::optional<double> old_clock = usual_clock(base_.measurement());
    const std::optional<double> new_clock = usual_clock(fresh_.measurement());
    if (old_clock && new_clock && std::abs(*new_clock - *old_clock) > kSameClock * *old_clock) {
      note("clock", format_rate(*old_clock, "Hz"), format_rate(*new_clock, "Hz"), Effect::on_case);
    }
  }

  CaseOf base_;
  CaseOf fresh_;
  Effect of_device_;
  bool other_model_;
  std::vector<Difference> found_;
};

}  // namespace

std::string Difference::text() const {
  if (!sentence.empty()) return sentence;
  const auto shown = [](const std::string& value) { return value.empty() ? "unknown" : value; };
  return fmt::format("{} was {}, and is now {}", field, shown(before), shown(after));
}

std::vector<Difference> find_differences(CaseOf base, CaseOf fresh, bool across_devices) {
  return Differences(base, fresh, across_devices).find();
}

}  // namespace gpubench
