#include "commands/reproduce/exports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/json/writer.h"
#include "core/text.h"
#include "formats/formats.h"

namespace gpubench::reproduce {
namespace {

struct ClaimRecord {
  const Claim* claim = nullptr;
  std::size_t check = 0;
  double target = 0;  // The published figure that `measured` is held to.
};

// As the reports have them, and not pool by pool.
std::vector<ClaimRecord> rows_of(const Reproduction& reproduction) {
  std::map<const Claim*, ClaimRecord> row_of;
  for (std::size_t i = 0; i < reproduction.checks().size(); ++i) {
    const Check& check = reproduction.checks()[i];
    JudgedFigure held{.target = typical_of(check)};
    if (reproduction.concluded()) held = reproduction.judgements()[i].deciding().value_or(held);
    for (const Claim* claim : check.claims) row_of[claim] = {claim, i, held.target.value};
  }
  std::vector<ClaimRecord> rows;
  for (const Publication& publication : reproduction.publications()) {
    for (const Claim& claim : publication.report.claims) rows.push_back(row_of.at(&claim));
  }
  return rows;
}

std::vector<std::string> differences_of(const Claim& claim, const Check& check) {
  std::vector<std::string> all = claim.differences;
  all.insert(all.end(), check.differences.begin(), check.differences.end());
  return all;
}

// Of a judged figure, or empty if there is none.
struct Numbers {
  std::optional<double> measured;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<double> difference;
};

Numbers numbers_of(const std::optional<Figure>& figure) {
  if (!figure) return {};
  if (!figure->interval) return {.measured = figure->value};
  return {figure->value, figure->interval->low, figure->interval->high};
}

Numbers numbers_of(const std::optional<JudgedFigure>& judged) {
  if (!judged) return {};
  Numbers numbers = numbers_of(judged->figure);
  numbers.difference = judged->difference();
  return numbers;
}

void add_numbers(JsonWriter& json, const Numbers& numbers) {
  json.add("measured", numbers.measured).add("ci_low", numbers.low).add("ci_high", numbers.high);
}

void add_report(JsonWriter& json, const Publication& publication) {
  const VendorReport& report = publication.report;
  json.add("name", publication.name)
      .add("kind", publication.kind)
      .add_if_any("source", publication.source)
      .add_if_any("tool", report.tool)
      .add_if_any("tool_version", report.version)
      .add_if_any("driver", report.driver);
  json.add("notices", report.notices);
}

void add_claim(JsonWriter& json, const Reproduction& reproduction, const ClaimRecord& row) {
  const auto& [claim, index, target] = row;
  const Check& check = reproduction.checks()[index];
  json.add("id", id_of(*claim))
      .add("group", claim->group)
      .add("label", claim->label)
      .add("row", claim->cell ? std::optional(claim->cell->row) : std::nullopt)
      .add("column", claim->cell ? std::optional(claim->cell->column) : std::nullopt)
      .add("report", check.publication - reproduction.publications().data())
      .add("line", claim->line)
      .add("kind", check.publication->kind)
      .add("quantity", claim->quantity->key)
      .add(name_of(claim->quantity->unit), claim->value)
      .add_if_any("bytes_convention", claim->bytes_convention)
      .add("rounding", claim->rounding)
      .add("printed", claim->printed)
      .add("method", claim->method)
      .add_if_any("device", claim->device)
      .add_if_any("library", claim->conditions.library)
      .add_if_any("input_data", claim->conditions.input_data)
      .add("clock_hz", claim->conditions.clock_hz)
      .add("power_limit_w", claim->conditions.power_limit_w);
  json.add("assumed", claim->assumed).add("differences", differences_of(*claim, check));
  json.array("recipes");
  for (const Recipe& recipe : claim->recipes) {
    json.object().add("workload", recipe.workload).add("params", recipe.params);
    json.add("measure", recipe.measure).end();
  }
  json.end().add("check", index).add("compared_as", target);
  if (!reproduction.concluded()) {
    json.add_if_any("reason", claim->why_not_rerun);
    return;
  }
  const Judgement& judgement = reproduction.judgements()[index];
  const Numbers numbers = numbers_of(judgement.deciding());
  add_numbers(json, numbers);
  json.add("difference", numbers.difference)
      .add("verdict", judgement.verdict)
      .add("within_noise", judgement.within_noise())
      .add_if_any("reason", judgement.reason);
}

void add_check(JsonWriter& json, const Reproduction& reproduction, const Check& check) {
  json.add("id", check.id())
      .add("claims", check.claims.size())
      .add("published_median", typical_of(check).value)
      .add("published_slowest", slowest_of(check).value);
  if (!reproduction.concluded()) return;
  const Judgement& judgement = reproduction.judgements()[&check - reproduction.checks().data()];
  json.add("verdict", judgement.verdict).array("places");
  for (const ClaimPlace& place : judgement.places) {
    json.object().add("name", place.name());
    add_numbers(json, numbers_of(place.figure));
    json.add("share_of_peak", place.figure ? place.figure->share_of_peak : std::nullopt);
    json.add("short", place.falls_short).add_if_any("reason", place.why_not);
    json.add("cases", place.cases);
    json.end();
  }
  json.end();
}

void add_diagnosis(JsonWriter& json, const Diagnosis& diagnosis) {
  json.add("checks", diagnosis.checks);
  json.add("places", diagnosis.places);
  json.add("unexplained", diagnosis.is_unexplained());
  for (const std::string_view status : kEnumNames<CauseStatus>) {
    json.array(status);
    for (const Cause& cause : diagnosis.causes) {
      if (name_of(cause.status) != status) continue;
      json.object().add("topic", cause.topic).add("text", cause.text);
      json.add_if_any("remedy", cause.remedy).end();
    }
    json.end();
  }
}

// One object on each line.
void add_objects(JsonWriter& json, std::string_view key, const auto& items, const auto& add) {
  json.array(key, JsonLayout::indented);
  for (const auto& item : items) {
    add(json.object(), item);
    json.end();
  }
  json.end();
}

// What could explain that check's shortfall.
std::string observed_for(const Reproduction& reproduction, std::size_t check) {
  std::set<std::string> topics;
  for (const Diagnosis& diagnosis : reproduction.diagnoses()) {
    if (!std::ranges::binary_search(diagnosis.checks, check)) continue;
    if (diagnosis.is_unexplained()) topics.emplace("unexplained");
    for (const Cause& cause : diagnosis.causes) {
      if (cause.status == CauseStatus::observed) topics.insert(cause.topic);
    }
  }
  return joined({topics.begin(), topics.end()}, " | ");
}

}  // namespace

void write_as_json(std::ostream& out, const Reproduction& reproduction) {
  JsonWriter json(out);
  json.object({}, JsonLayout::indented)
      .add("format", "gpubench-reproduction")
      .add("version", kFormatVersion)
      .add("dry_run", !reproduction.concluded())
      .add("tolerance", reproduction.rules().tolerance)
      .add("match", reproduction.rules().match);
  add_objects(json, "reports", reproduction.publications(), add_report);
  add_objects(json, "claims", rows_of(reproduction),
              [&](JsonWriter& to, const ClaimRecord& row) { add_claim(to, reproduction, row); });
  add_objects(json, "checks", reproduction.checks(),
              [&](JsonWriter& to, const Check& check) { add_check(to, reproduction, check); });
  add_objects(json, "shortfalls", reproduction.diagnoses(), add_diagnosis);
  if (const std::optional<Results>& results = reproduction.results()) {
    add_results(json, "results", *results);
  } else {
    json.add("results", std::nullopt);
  }
  json.end();
}

void write_as_csv(std::ostream& out, const Reproduction& reproduction) {
  out << "id,report,tool,kind,group,label,device,quantity,published,bytes_convention,compared_as,"
         "measured,ci_low,ci_high,difference,tolerance,verdict,within_noise,reason,observed,method,"
         "assumed,differences\n";
  const auto number = [](std::optional<double> value) {
    return value ? fmt::to_string(*value) : "";
  };
  const bool run = reproduction.concluded();
  for (const auto& [claim, index, target] : rows_of(reproduction)) {
    const Check& check = reproduction.checks()[index];
    const Publication& publication = *check.publication;
    const Judgement unjudged{.reason = claim->why_not_rerun};
    const Judgement& judgement = run ? reproduction.judgements()[index] : unjudged;
    const Numbers numbers = numbers_of(judgement.deciding());
    const std::vector<std::string> fields{csv_field(id_of(*claim)),
                                          csv_field(publication.name),
                                          csv_field(publication.report.tool),
                                          std::string(name_of(publication.kind)),
                                          csv_field(claim->group),
                                          csv_field(claim->label),
                                          csv_field(claim->device),
                                          std::string(claim->quantity->key),
                                          number(claim->value),
                                          claim->bytes_convention,
                                          number(target),
                                          number(numbers.measured),
                                          number(numbers.low),
                                          number(numbers.high),
                                          number(numbers.difference),
                                          number(reproduction.rules().tolerance),
                                          std::string(run ? name_of(judgement.verdict) : ""),
                                          run ? fmt::to_string(judgement.within_noise()) : "",
                                          csv_field(judgement.reason),
                                          observed_for(reproduction, index),
                                          csv_field(claim->method),
                                          csv_field(joined(claim->assumed, " | ")),
                                          csv_field(joined(differences_of(*claim, check), " | "))};
    out << fmt::format("{}\n", fmt::join(fields, ","));
  }
}

void write_as_json(std::ostream& out, std::span<const Listed> items) {
  JsonWriter json(out);
  json.object().add("format", "gpubench-catalogue").add("version", kFormatVersion).array("entries");
  for (const Listed& item : items) {
    json.object()
        .add("name", item.entry.name)
        .add("kind", item.entry.kind)
        .add("device", item.claims().front().device)
        .add("for_this_machine", item.is_here)
        .add("tool", item.entry.report.tool)
        .add("source", item.entry.source)
        .add("claims", item.claims().size())
        .end();
  }
  json.end().end();
}

void write_as_csv(std::ostream& out, std::span<const Listed> items) {
  out << "name,kind,device,for_this_machine,tool,source,claims\n";
  for (const Listed& item : items) {
    out << fmt::format("{},{},{},{},{},{},{}\n", csv_field(item.entry.name),
                       name_of(item.entry.kind), csv_field(item.claims().front().device),
                       item.is_here, csv_field(item.entry.report.tool),
                       csv_field(item.entry.source), item.claims().size());
  }
}

}  // namespace gpubench::reproduce
