#include "commands/tune/formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "commands/report/results_table.h"
#include "commands/tune/tuning_json.h"
#include "core/units.h"

namespace gpubench::tune {
namespace {

std::vector<Cell> row_of(const Params& values, const Placing& placing) {
  constexpr std::array kTones{Tone::good,  Tone::good, Tone::plain,
                              Tone::faint, Tone::bad,  Tone::doubtful};
  std::string lag;
  if (placing.interval) {
    lag = fmt::format("{} ({} to {})", format_change(placing.ratio.value_or(1)),
                      format_change(placing.interval->low), format_change(placing.interval->high));
  } else if (placing.ratio && !placing.seconds) {
    lag = "about " + format_change(*placing.ratio);
  }
  return {{describe(values)},
          {std::string(name_of(placing.standing)),
           kTones.at(static_cast<std::size_t>(placing.standing))},
          {placing.seconds ? format_seconds(*placing.seconds) : ""},
          {lag},
          {placing.reason ? "" : std::to_string(placing.samples)},
          {placing.reason.value_or(Note{}).message}};
}

std::string verdict_of(const TunedCase& tuned) {
  if (!tuned.winner) return "no candidate can win";
  const auto ties = std::ranges::count(tuned.placings, CandidateStatus::tied, &Placing::standing);
  return describe(tuned.candidates[*tuned.winner]) +
         (ties > 0 ? ", tied with " + counted(ties, "other") : "") +
         (tuned.item.is_unverified() ? ", unverified" : "");
}

void write_case(std::ostream& out, const Painter& paint, const TunedCase& tuned,
                const DeviceInfo& device) {
  out << '\n'
      << paint(fmt::format("{} on {}: {}", tuned.item.id, device.id, verdict_of(tuned)),
               Tone::strong)
      << '\n';
  std::vector<std::size_t> order(tuned.placings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t place) {
    return std::pair(tuned.placings[place].standing, tuned.placings[place].ratio);
  });
  std::vector<std::vector<Cell>> rows;
  rows.reserve(order.size());
  for (const std::size_t place : order)
    rows.push_back(row_of(tuned.candidates[place], tuned.placings[place]));
  write_table(out, paint,
              {{"candidate"},
               {"standing"},
               {"time", true},
               {"behind (95% CI)"},
               {"samples", true},
               {"why"}},
              rows);
  for (const Substitution& change : tuned.item.substitutions)
    out << paint("  Note: " + describe_substitution(change)) << '\n';
  for (const Note& warning : tuned.item.warnings)
    out << paint("  Warning: " + warning.message) << '\n';
}

}  // namespace

Renderer render_tuning(const Tuning& tuning) {
  return [&tuning](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::json) {
      write_tuning_json(out, tuning);
      return;
    }
    for (const DeviceInfo& device : tuning.devices) out << paint(describe_device(device)) << '\n';
    for (const TunedCase& tuned : tuning.cases)
      write_case(out, paint, tuned, tuning.devices[tuned.item.device]);
  };
}

}  // namespace gpubench::tune
