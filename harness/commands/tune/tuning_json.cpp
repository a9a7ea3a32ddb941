#include "commands/tune/writers.h"
#include "formats/model_fields.h"

namespace gpubench::tune {
namespace {

void add_candidate(JsonWriter& json, const Params& values, const CandidateResult& result) {
  const std::optional<Interval>& interval = result.interval;
  const std::optional<Note>& reason = result.reason;
  json.object()
      .add("values", values)
      .add("standing", result.status)
      .add("seconds", result.seconds)
      .add("ratio", result.ratio)
      .add("ci_low", interval ? std::optional(interval->low) : std::nullopt)
      .add("ci_high", interval ? std::optional(interval->high) : std::nullopt)
      .add("samples", result.samples)
      .add("reason", reason ? std::optional(reason->message) : std::nullopt)
      .add("reason_code", reason ? std::optional(reason->code) : std::nullopt)
      .end();
}

}  // namespace

void write_tuning_json(std::ostream& out, const Tuning& tuning) {
  JsonWriter json(out, JsonLayout::indented);
  json.object().add("format", "gpubench-tune").add("version", 1);
  json.add("context", tuning.context).add("devices", tuning.devices).array("cases");
  for (const TunedCase& tuned : tuning.cases) {
    const std::optional<std::size_t> winner = tuned.winner;
    json.object()
        .add("id", tuned.item.id)
        .add("device", tuning.devices[tuned.item.device].id)
        .add("choice", winner ? std::optional(tuned.candidates[*winner]) : std::nullopt)
        .add("verified", winner && !tuned.item.is_unverified())
        .add("timer", tuned.item.measure.timer)
        .add("substitutions", tuned.item.substitutions)
        .add("warnings", tuned.item.warnings)
        .array("candidates");
    for (std::size_t place = 0; place < tuned.candidates.size(); ++place) {
      add_candidate(json, tuned.candidates[place], tuned.results[place]);
    }
    json.end().end();
  }
  json.end().end();
}

}  // namespace gpubench::tune
