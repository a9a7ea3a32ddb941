#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "commands/report/case_text.h"
#include "commands/tune/writers.h"
#include "core/units.h"

namespace gpubench::tune {
namespace {

std::vector<Cell> row_of(const Params& values, const CandidateResult& result) {
  constexpr std::array kTones{Tone::good,  Tone::good, Tone::plain,
                              Tone::faint, Tone::bad,  Tone::doubtful};
  std::string lag;
  if (result.interval) {
    lag = fmt::format("{} ({} to {})", format_change(result.ratio.value_or(1)),
                      format_change(result.interval->low), format_change(result.interval->high));
  } else if (result.ratio && !result.seconds) {
    lag = "about " + format_change(*result.ratio);
  }
  return {{describe(values)},
          {std::string(name_of(result.status)), kTones.at(static_cast<std::size_t>(result.status))},
          {result.seconds ? format_seconds(*result.seconds) : ""},
          {lag},
          {result.reason ? "" : std::to_string(result.samples)},
          {result.reason.value_or(Note{}).message}};
}

std::string verdict_of(const TunedCase& tuned) {
  if (!tuned.winner) return "no candidate can win";
  const auto ties =
      std::ranges::count(tuned.results, CandidateStatus::tied, &CandidateResult::status);
  return describe(tuned.candidates[*tuned.winner]) +
         (ties > 0 ? ", tied with " + counted(ties, "other") : "") +
         (tuned.item.is_unverified() ? ", unverified" : "");
}

doc::Section section_of(const TunedCase& tuned, const DeviceInfo& device) {
  std::vector<std::size_t> order(tuned.results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t place) {
    return std::pair(tuned.results[place].status, tuned.results[place].ratio);
  });
  Table table{{{"candidate"},
               {"standing"},
               {"time", true},
               {"behind (95% CI)"},
               {"samples", true},
               {"why"}}};
  for (const std::size_t place : order) {
    table.rows.push_back(row_of(tuned.candidates[place], tuned.results[place]));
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
