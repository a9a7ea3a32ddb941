#include "commands/report/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/compare/layout.h"
#include "commands/report/case_text.h"
#include "commands/report/charts/sections.h"
#include "commands/report/sections.h"
#include "commands/report/soak_section.h"
#include "results/imported.h"

namespace gpubench {
namespace {

using doc::Findings;

doc::Lines tallies_of(const Results& run, Findings findings) {
  // Otherwise the verdict's own sentence has the counts.
  if (!run.comparison && std::ranges::none_of(findings, &Finding::is_bad)) return {};
  std::map<std::pair<TestStatus, std::string>, std::size_t> counts;
  for (const Finding& finding : findings) {
    std::string kind = finding.kind;
    if (kind.empty() && finding.change != nullptr) kind = name_of(finding.change->verdict);
    if (kind.empty() && finding.item != nullptr && finding.item->is_unverified())
      kind = "unverified";
    if (kind.empty()) kind = run.imported() ? word_for_ok(run) : "passed";
    ++counts[{finding.status, kind}];
  }
  doc::Lines tallies;
  for (const auto& [key, count] : counts) {
    tallies.push_back({std::to_string(count), key.second,
                       key.first <= TestStatus::failure ? Tone::bad : Tone::plain});
  }
  return tallies;
}

// Whether its row in the comparison says all that is wrong with it.
bool is_explained_by_its_row(const Finding& finding) {
  return finding.change != nullptr && finding.kind != "required but skipped" &&
         std::ranges::all_of(finding.expectations,
                             [](const auto& result) { return result.verdict == Fulfilment::met; });
}

void add_problems(Document& document, const Results& run, Findings findings, Medium medium) {
  // A comment has so many commands, and repeats no more than so many of the comparison's rows.
  constexpr std::size_t kMostInComment = 10;
  doc::List problems{"problem", doc::List::Style::cards};
  std::size_t commands = 0;
  for (const Finding* finding : worst_first(findings)) {
    std::string command = finding->change != nullptr ? finding->change->rerun : "";
    if (medium == Medium::markdown) {
      if (!command.empty() && ++commands > kMostInComment) {
        ++document.left_out["rerun command"];
        command.clear();
      }
      const bool is_full = problems.items.size() >= kMostInComment;
      if (is_full && command.empty() && is_explained_by_its_row(*finding)) continue;
    }
    problems.items.push_back({.text = finding->why,
                              .badge = finding->kind,
                              .title = label_of(run, *finding),
                              .command = std::move(command)});
  }
  document.sections.push_back({"Problems", "problems"});
  document.sections.back().add(std::move(problems));
}

void add_charts(std::vector<doc::Section>& sections, std::span<const Results> runs,
                Findings findings) {
  const Results& run = runs.back();
  if (runs.size() > 1) {
    sections.push_back({"Runs",
                        "runs",
                        "Apart from this table and the trends, the page is about the newest run.",
                        {tabulate_runs(runs)}});
  }
  sections.push_back(doc::trends_section(runs, findings));
  std::ranges::move(doc::sweep_sections(run, findings), std::back_inserter(sections));
  for (const auto section :
       {doc::pairs_section, doc::speedups_section, doc::rooflines_section, doc::samples_section}) {
    sections.push_back(section(run, findings));
  }
}

// Below a terminal's tables. Elsewhere the banner says this.
doc::Section closing_section(const Results& run) {
  doc::Section section;
  section.add(Cell{closing_line(run)});
  if (run.imported()) section.add(Cell{imported_caveat(run), Tone::doubtful});
  return section;
}

// The last of the runs; a page takes its trends from all. `with_results` is for a terminal.
Document lay_out_run(std::span<const Results> runs, Medium medium, bool with_results) {
  const Results& run = runs.back();
  const std::optional<Comparison>& comparison = run.comparison;
  Document document{.banner = {.facts = {run.plan.name, run.context.host, run.context.date}}};
  doc::Banner& banner = document.banner;
  std::vector<doc::Section>& sections = document.sections;
  const auto add_comparison = [&] {
    if (!comparison) return;
    sections.push_back(comparison_section(*comparison, run.plan.devices.size() > 1, medium));
  };

  // A terminal is read from the bottom, and its tables mark each problem and warning in place.
  if (medium == Medium::text) {
    if (with_results) {
      sections.push_back(soak_section(run, medium));
      sections.push_back(results_section(run, medium));
      sections.push_back(closing_section(run));
    }
    add_comparison();
    if (comparison) {
      banner.summary = comparison->summary;
      banner.tone = comparison->status == ExitStatus::passed ? Tone::good : Tone::bad;
      for (const Note& note : comparison->notes) banner.notes.push_back(note.message);
    }
    return document;
  }

  const std::vector<Finding> findings = findings_of(run);
  const RunVerdict verdict = verdict_of(run);
  banner = {verdict.headline,          verdict.tone, verdict.detail, "", banner.facts,
            tallies_of(run, findings), notes_of(run)};
  document.is_comment = true;
  add_problems(document, run, findings, medium);
  add_comparison();
  const bool page = medium == Medium::html;
  sections.push_back(soak_section(run, medium));
  if (page) add_charts(sections, runs, findings);
  sections.push_back(warnings_section(run, findings, medium));
  // A comment has room for one kind of table. Those of results name their devices.
  if (page || !comparison) sections.push_back(results_section(run, medium));
  if (page || comparison) sections.push_back(context_section(run, medium));
  return document;
}

}  // namespace

Document lay_out_results(std::span<const Results> runs, Medium medium) {
  if (runs.size() == 1 || medium == Medium::html) return lay_out_run(runs, medium, true);
  Document document{.banner = {fmt::format("{} runs, from the newest", runs.size())},
                    .is_comment = true};
  for (const Results& run : runs) {
    Document& part = document.appendices.emplace_back(lay_out_run({&run, 1}, medium, true));
    if (medium == Medium::text) part.sections.insert(part.sections.begin(), {"== " + run.file});
  }
  if (medium == Medium::markdown) {
    Table verdicts = tabulate_runs(runs);
    verdicts.noun = "run's verdict";
    document.sections.emplace_back().add(std::move(verdicts));
    std::ranges::reverse(document.appendices);
  }
  return document;
}

Document lay_out_comparison(const Results& run, Medium medium) {
  return lay_out_run({&run, 1}, medium, !run.comparison);
}

Document lay_out_plan(const Results& plan, Medium medium) {
  Document document{
      "plan", {.headline = counted(plan.plan.cases.size(), "case"), .facts = {plan.plan.name}}};
  document.banner.summary = closing_line(plan);
  document.sections.push_back(results_section(plan, medium));
  return document;
}

}  // namespace gpubench
