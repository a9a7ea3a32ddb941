#include "commands/report/status_cell.h"

#include <fmt/format.h>

#include <set>

#include "commands/report/case_text.h"
#include "results/expectations.h"

namespace gpubench {
namespace {

// Adds to the cell whether the case did as expected, and gives what there is to say of that.
std::vector<std::string> judge_expectations(Cell& cell, const CaseFigures& figures) {
  std::vector<std::string> messages;
  if (!figures.summary) return messages;
  std::set<Fulfilment> verdicts;
  for (const Expectation& expectation : figures.item->expectations) {
    ExpectationResult result = judge_expectation(expectation, figures);
    verdicts.insert(result.verdict);
    messages.push_back(std::move(result.message));
  }
  if (verdicts.contains(Fulfilment::missed)) {
    cell = {cell.text + ", MISSED expectation", Tone::bad};
  } else if (verdicts.contains(Fulfilment::not_judged)) {
    cell = {cell.text + ", expectation not judged", Tone::bad};
  } else if (!verdicts.empty()) {
    cell.text += ", as expected";
  }
  return messages;
}

}  // namespace

std::string Footnotes::mark(const std::string& text) {
  const auto [entry, fresh] = numbers_.try_emplace(text, texts_.size() + 1);
  if (fresh) texts_.push_back(text);
  return fmt::format("[{}]", entry->second);
}

Cell status_cell(const Results& results, const CaseFigures& figures, Marks wanted,
                 Footnotes& footnotes) {
  const Case& item = *figures.item;
  Cell cell{word_for_ok(results), results.imported() ? Tone::plain : Tone::good};
  if (item.is_unverified())
    cell = {results.only_planned() ? "planned, unverified" : "unverified", Tone::doubtful};
  if (item.status == Status::skipped) cell = {"skipped", Tone::doubtful};
  if (item.status == Status::failed) cell = {"FAILED", Tone::bad};
  if (!item.substitutions.empty()) cell.text += ", substituted";
  const std::vector<std::string> expected = judge_expectations(cell, figures);
  if (wanted == Marks::none) {
    if (!item.warnings.empty()) cell.text += ", " + counted(item.warnings.size(), "warning");
    return cell;
  }
  std::string marks;
  if (item.reason) marks += footnotes.mark(item.reason->message);
  for (const Substitution& change : item.substitutions) {
    marks += footnotes.mark(describe_substitution(change));
  }
  if (item.same_as) marks += footnotes.mark("the same work as another row, so it is measured once");
  for (const Note& warning : item.warnings) marks += footnotes.mark(warning.message);
  if (!marks.empty() && cell.tone == Tone::good) cell.tone = Tone::doubtful;
  for (const std::string& message : expected) marks += footnotes.mark(message);
  if (!marks.empty()) cell.text += " " + marks;
  return cell;
}

}  // namespace gpubench
