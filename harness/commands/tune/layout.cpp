#include "commands/tune/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "commands/report/case_text.h"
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

doc::Section section_of(const TunedCase& tuned, const DeviceInfo& device) {
  std::vector<std::size_t> order(tuned.placings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t place) {
    return std::pair(tuned.placings[place].standing, tuned.placings[place].ratio);
  });
  Table table{{{"candidate"},
               {"standing"},
               {"time", true},
               {"behind (95% CI)"},
               {"samples", true},
               {"why"}}};
  for (const std::size_t place : order) {
    table.rows.push_back(row_of(tuned.candidates[place], tuned.placings[place]));
  }
  doc::List notes{"note"};
  for (const Substitution& change : tuned.item.substitutions) {
    notes.items.push_back({"Note: " + describe_substitution(change)});
  }
  for (const Note& note : tuned.item.warnings) notes.items.push_back({"Warning: " + note.message});

  doc::Section section{fmt::format("{} on {}: {}", tuned.item.id, device.id, verdict_of(tuned))};
  section.add(std::move(table));
  section.add(std::move(notes));
  return section;
}

}  // namespace

Document lay_out(const Tuning& tuning, Medium /*medium*/) {
  const auto chosen = std::ranges::count_if(
      tuning.cases, [](const TunedCase& tuned) { return tuned.winner.has_value(); });
  Document document{"tune",
                    {.headline = fmt::format("A choice for {} of {}", chosen,
                                             counted(tuning.cases.size(), "case")),
                     .tone = tuning.outcome.status == ExitStatus::passed ? Tone::good : Tone::bad,
                     .cause = tuning.outcome.why,
                     .facts = {tuning.context.suite, tuning.context.host, tuning.context.date}}};
  doc::Section& devices = document.sections.emplace_back();
  for (const DeviceInfo& device : tuning.devices) devices.add(Cell{describe_device(device)});
  for (const TunedCase& tuned : tuning.cases) {
    document.sections.push_back(section_of(tuned, tuning.devices[tuned.item.device]));
  }
  return document;
}

}  // namespace gpubench::tune
