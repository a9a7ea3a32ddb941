#include "suite/measure_keys.h"

#include <fmt/format.h>

#include "core/units.h"
#include "workload/schema.h"

namespace gpubench {
namespace {

constexpr int kMostRounds = 10'000;
constexpr int kMostRepeats = 1'000'000;
constexpr double kLongestTime = 7 * 24 * 3600;

int parse_repeats(std::string_view name, std::string_view text, int least, int most) {
  const ParamSpec spec{.name = name, .least = 1.0 * least, .most = 1.0 * most};
  return static_cast<int>(std::get<std::int64_t>(spec.parse(text)));
}

double parse_time(std::string_view name, std::string_view text, bool may_be_zero = false) {
  const double seconds = parse_seconds(text);
  if (seconds < 0 || (seconds == 0 && !may_be_zero) || seconds > kLongestTime) {
    throw InputError(
        fmt::format("{} must be positive and at most a week, but is {}", name, in_quotes(text)));
  }
  return seconds;
}

// `25ms`, `2min` and `1h` are times, and `1k` and `1M` are counts.
bool looks_like_time(std::string_view word) {
  return word.ends_with('s') || word.ends_with("sec") || word.ends_with("min") ||
         word.ends_with('m') || word.ends_with('h');
}

}  // namespace

double parse_share(std::string_view text, std::string_view what) {
  const double share = parse_real(text);
  if (share <= 0 || share >= 1) {
    throw InputError(
        fmt::format("{} must be a percentage between 0% and 100%, such as 5%, but is {}", what,
                    in_quotes(text)));
  }
  return share;
}

void set_measure_key(MeasureSettings& settings, std::string_view key, std::string_view text) {
  const std::string_view name = kMeasureKeys.at(choose(key, kMeasureKeys, "measure key"));
  const std::string word = to_lower(trim(text));
  const bool automatic = word == kAuto;
  if (name == "timer") {
    const bool alias = word == "cudaevent" || word == "cuda_event";
    const std::size_t index = choose(alias ? "event" : text,
                                     names("auto", "event", "globaltimer", "host", "cupti"), name);
    settings.timer_forced = index != 0;
    settings.timer = settings.timer_forced ? static_cast<TimerKind>(index - 1) : TimerKind::event;
  } else if (name == "cache") {
    settings.cache = parse_enum<CacheState>(text, "cache state");
  } else if (name == "launch") {
    settings.launch = parse_enum<LaunchMode>(text, "launch mode");
  } else if (name == "statistic") {
    settings.statistic = parse_enum<Statistic>(text, name);
  } else if (name == "rounds") {
    settings.rounds = parse_repeats(name, text, 1, kMostRounds);
  } else if (name == "warmup") {
    settings.warmup_launches.reset();
    settings.warmup_seconds.reset();
    if (looks_like_time(word) && !trim(text).ends_with('M')) {
      settings.warmup_seconds = parse_time(name, text, true);
    } else if (!automatic) {
      settings.warmup_launches = parse_repeats(name, text, 0, kMostRepeats);
    }
  } else if (name == "samples" || name == "launches_per_sample") {
    (name == "samples" ? settings.samples : settings.launches_per_sample) =
        automatic ? std::nullopt : std::optional(parse_repeats(name, text, 1, kMostRepeats));
  } else if (name == "precision") {
    settings.precision = parse_share(text, name);
  } else {
    (name == "max_time" ? settings.max_time : settings.timeout) = parse_time(name, text);
  }
}

}  // namespace gpubench
