#include "commands/reproduce/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/report/case_text.h"
#include "commands/reproduce/distinct.h"
#include "commands/reproduce/recipes.h"
#include "core/text.h"

namespace gpubench::reproduce {
namespace {

using Texts = std::vector<std::string>;

void add_once(Distinct<std::string>& texts, const std::string& text) {
  if (!text.empty()) texts.add(text);
}

// What a group says beside its figures.
struct Remarks {
  Distinct<std::string> assumed;
  Distinct<std::string> differences;
  Distinct<std::string> devices;
  Distinct<std::string> methods;
  Distinct<std::string> conventions;
  Distinct<std::string> libraries;
  Distinct<std::string> input_data;
};

Remarks remarks_of(std::span<const Check> checks) {
  Remarks remarks;
  for (const Check& check : checks) {
    for (const Claim* claim : check.claims) {
      for (const std::string& text : claim->assumed) add_once(remarks.assumed, text);
      for (const std::string& text : claim->differences) add_once(remarks.differences, text);
      add_once(remarks.devices, claim->device);
      add_once(remarks.libraries, claim->conditions.library);
      add_once(remarks.input_data, claim->conditions.input_data);
      add_once(remarks.methods, claim->method);
      add_once(remarks.conventions, counting_text(*claim));
    }
    for (const std::string& text : check.differences) add_once(remarks.differences, text);
  }
  return remarks;
}

struct Group {
  std::span<const Check> checks;
  std::span<const Judgement> judgements;
  Remarks remarks;
};

// Those of each publication.
std::map<const Publication*, std::vector<Group>> groups_of(const Reproduction& reproduction) {
  const std::span<const Check> checks = reproduction.checks();
  std::map<const Publication*, std::vector<Group>> groups;
  for (std::size_t first = 0, end = 0; first < checks.size(); first = end) {
    while (end < checks.size() && checks[end].first().group == checks[first].first().group) ++end;
    const std::span<const Check> own = checks.subspan(first, end - first);
    Group& group = groups[own.front().publication].emplace_back(
        Group{.checks = own, .remarks = remarks_of(own)});
    if (reproduction.concluded()) {
      group.judgements = reproduction.judgements().subspan(first, end - first);
    }
  }
  return groups;
}

// Takes out of the groups what all of them say.
Texts hoist(std::vector<Group>& groups, Distinct<std::string> Remarks::* list) {
  std::map<std::string, std::size_t> uses;
  for (const Group& group : groups) {
    for (const std::string& text : (group.remarks.*list).items) ++uses[text];
  }
  const auto is_common = [&](const std::string& text) { return uses.at(text) == groups.size(); };
  Texts common;
  std::ranges::copy_if((groups.front().remarks.*list).items, std::back_inserter(common), is_common);
  for (Group& group : groups) std::erase_if((group.remarks.*list).items, is_common);
  return common;
}

// A sweep has a phrase for each size.
void add_each(Section& section, const char* label, const Texts& texts, Tone tone = Tone::plain) {
  constexpr std::size_t kMost = 12;
  for (std::size_t i = 0; i < std::min(texts.size(), kMost); ++i)
    section.add(label, texts[i], tone);
  if (texts.size() > kMost) {
    section.add(label, fmt::format("and {} more, which JSON has", texts.size() - kMost), tone);
  }
}

std::string rule_text(Kind kind, double tolerance) {
  if (kind == Kind::peak) return "a datasheet's peak, which is a ceiling: nothing is short of it";
  if (kind == Kind::floor)
    return "an acceptance floor: anything below it is short, with no tolerance";
  return fmt::format("a measurement: met within a tolerance of {:g}%, beyond its printed rounding",
                     100 * tolerance);
}

// Meeting another model's figure shows little, so this is said whatever the verdict.
Texts other_models(std::span<const Group> groups, const Results& results) {
  Distinct<std::string> texts;
  for (const Group& group : groups) {
    for (const DeviceInfo& device : results.plan.devices) {
      if (is_of_another_pool(group.checks.front(), device)) continue;
      const Cause cause = compare_models(group.checks.front(), device);
      if (cause.status == CauseStatus::observed) add_once(texts, cause.text);
    }
  }
  return texts.items;
}

void add_method(Section& section, const Remarks& remarks) {
  const Texts& methods = remarks.methods.items;
  section.add("method",
              methods.size() <= 2 ? joined(methods, "; ") : methods.front() + "; and so on");
  section.add("bytes", joined(remarks.conventions.items, " or "));
  section.add("inputs", joined(remarks.input_data.items, " or "));
}

// An entry of the catalogue is its own only group.
bool is_all_of(const Publication& publication, std::span<const Group> groups) {
  return groups.size() == 1 && groups.front().checks.front().first().group == publication.name;
}

Section heading_of(const Reproduction& reproduction, const Publication& publication,
                   std::vector<Group>& groups) {
  const VendorReport& report = publication.report;
  Section section{joined({publication.name, joined({report.tool, report.version}, " ")}, ": ")};
  section.add("kind", rule_text(publication.kind, reproduction.rules().tolerance));
  section.add("source", publication.source);
  section.add("device", joined(hoist(groups, &Remarks::devices), "; "));
  section.add("driver", report.driver);
  section.add("library", joined(hoist(groups, &Remarks::libraries), "; "));
  if (is_all_of(publication, groups)) add_method(section, groups.front().remarks);
  add_each(section, "assumed", hoist(groups, &Remarks::assumed));
  add_each(section, "differs", hoist(groups, &Remarks::differences));
  add_each(section, "note", report.notices);
  if (const std::optional<Results>& results = reproduction.results()) {
    add_each(section, "note", other_models(groups, *results), Tone::doubtful);
  }
  return section;
}

Section opening_of(const Group& group) {
  const Remarks& remarks = group.remarks;
  Section section{group.checks.front().first().group};
  add_method(section, remarks);
  section.add("device", joined(remarks.devices.items, "; "));
  section.add("library", joined(remarks.libraries.items, "; "));
  add_each(section, "assumed", remarks.assumed.items);
  add_each(section, "differs", remarks.differences.items);
  return section;
}

// Throttling has a phrase for each case.
void add_causes(Section& section, std::span<const Cause> causes, CauseStatus status, Tone tone) {
  constexpr int kMostOfATopic = 3;
  const std::string label(name_of(status));
  std::map<std::string, int> seen;
  Texts texts;
  for (const Cause& cause : causes) {
    if (cause.status != status) continue;
    const int count = ++seen[cause.topic];
    if (count <= kMostOfATopic) texts.push_back(cause.text);
    if (count == kMostOfATopic + 1)
      texts.push_back("more of the kind " + cause.topic + ", in JSON");
  }
  if (status == CauseStatus::excluded || status == CauseStatus::unknown)
    texts = {joined(texts, "; ")};
  for (const std::string& text : texts) section.add(label, text, tone);
}

Section section_of(const Diagnosis& diagnosis, std::span<const Check> checks) {
  Texts ids;
  for (const std::size_t index : diagnosis.checks) ids.push_back(checks[index].id());
  Section section{diagnosis.is_unexplained() ? "Shortfall, unexplained"
                                             : "Shortfall, and what could explain it"};
  section.add("claims", some_of(ids));
  section.add("on", some_of(diagnosis.places));
  if (diagnosis.is_unexplained()) {
    section.add("observed", "nothing that could explain it", Tone::doubtful);
  }
  add_causes(section, diagnosis.causes, CauseStatus::observed, Tone::bad);
  for (const CauseStatus status :
       {CauseStatus::excluded, CauseStatus::unknown, CauseStatus::conjecture}) {
    add_causes(section, diagnosis.causes, status, Tone::plain);
  }
  Distinct<std::string> remedies;
  for (const Cause& cause : diagnosis.causes) add_once(remedies, cause.remedy);
  section.add("next", joined(remedies.items, "; "));
  return section;
}

void add_warnings(Section& section, const Results& results) {
  std::vector<std::pair<const Note*, std::size_t>> counts;
  for (const Case& item : results.plan.cases) {
    for (const Note& note : item.warnings) {
      const auto found =
          std::ranges::find(counts, note.code, [](const auto& each) { return each.first->code; });
      ++(found == counts.end() ? counts.emplace_back(&note, 0) : *found).second;
    }
  }
  for (const auto& [note, cases] : counts) {
    section.add("warning", fmt::format("{} ({})", note->message, counted(cases, "case")),
                Tone::doubtful);
  }
}

std::string tally_of(const Reproduction& reproduction) {
  std::size_t claims = 0;
  std::size_t rerunnable = 0;
  for (const Check& check : reproduction.checks()) {
    claims += check.claims.size();
    rerunnable += check.terms.empty() ? 0 : check.claims.size();
  }
  if (!reproduction.concluded()) {
    return fmt::format("{} read, of which {} can be rerun; nothing was run",
                       counted(claims, "claim"), rerunnable);
  }
  const auto count = [&](ClaimVerdict verdict) { return reproduction.count(verdict); };
  // A file is of one kind. Any share of a peak has the verdict `met`, which would mislead here.
  if (reproduction.publications().front().kind == Kind::peak) {
    return fmt::format("{}: {} not exceeded, {} exceeded, {} not run", counted(claims, "peak"),
                       count(ClaimVerdict::met), count(ClaimVerdict::exceeds),
                       count(ClaimVerdict::not_run));
  }
  return fmt::format("{}: {} met, {} exceeded, {} short, {} not run", counted(claims, "claim"),
                     count(ClaimVerdict::met), count(ClaimVerdict::exceeds),
                     count(ClaimVerdict::falls_short), count(ClaimVerdict::not_run));
}

Section closing_of(const Reproduction& reproduction) {
  Section section{tally_of(reproduction)};
  bool pooled = false;
  bool changed = false;
  for (const Check& check : reproduction.checks()) {
    pooled = pooled || check.claims.size() > 1;
    changed = changed || std::ranges::any_of(check.first().differences, is_override);
  }
  if (changed) {
    section.add("changed", "a recipe was changed, so this is not the work that the publisher timed",
                Tone::doubtful);
  }
  if (pooled) {
    section.add("matrices",
                "the median of the report's like cells is compared with the median of all such "
                "links here, and its slowest cell with the slowest here; if either is short, so "
                "are all those cells. '--match cell' pairs them by index");
  }
  const std::optional<Results>& results = reproduction.results();
  if (!results) return section;
  for (const DeviceInfo& device : results->plan.devices)
    section.add("here", describe_device(device));
  std::size_t rounds = 0;
  for (const Measurement& each : results->measurements)
    rounds = std::max(rounds, each.rounds.size());
  if (rounds > 0) {
    const std::string how =
        rounds == 1
            ? "one round of the recipe, which gives no interval"
            : fmt::format("the median of {} rounds of the recipe, each in a fresh process", rounds);
    section.add("measured", how + "; only work with a verified output has a figure");
  }
  add_warnings(section, *results);
  return section;
}

}  // namespace

Document lay_out(const Reproduction& reproduction) {
  const Outcome outcome = reproduction.outcome();
  Document document{.kind = "reproduction",
                    .banner = {.headline = tally_of(reproduction), .cause = outcome.why},
                    .label_width = 12,
                    .text_width = 86};
  if (reproduction.concluded()) {
    document.banner.tone = outcome.status == ExitStatus::passed ? Tone::good : Tone::bad;
  }
  std::vector<Section>& sections = document.sections;
  auto all_groups = groups_of(reproduction);
  for (const Publication& publication : reproduction.publications()) {
    std::vector<Group>& groups = all_groups.at(&publication);
    sections.push_back(heading_of(reproduction, publication, groups));
    for (const Group& group : groups) {
      if (!is_all_of(publication, groups)) sections.push_back(opening_of(group));
      add_figures(sections.back(), group.checks, group.judgements);
    }
  }
  for (const Diagnosis& diagnosis : reproduction.diagnoses()) {
    sections.push_back(section_of(diagnosis, reproduction.checks()));
  }
  sections.push_back(closing_of(reproduction));
  return document;
}

}  // namespace gpubench::reproduce
