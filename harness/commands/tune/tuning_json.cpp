#include "commands/tune/tuning_json.h"

#include "formats/json_fields.h"

namespace gpubench::tune {
namespace {

Json candidate_json(const Params& values, const Placing& placing) {
  const std::optional<Interval>& interval = placing.interval;
  const std::optional<Note>& reason = placing.reason;
  return {{"values", values},
          {"standing", placing.standing},
          {"seconds", placing.seconds},
          {"ratio", placing.ratio},
          {"ci_low", interval ? Json(interval->low) : Json()},
          {"ci_high", interval ? Json(interval->high) : Json()},
          {"samples", placing.samples},
          {"reason", reason ? Json(reason->message) : Json()},
          {"reason_code", reason ? Json(reason->code) : Json()}};
}

Json tuning_json(const Tuning& tuning) {
  Json cases = Json::array();
  for (const TunedCase& tuned : tuning.cases) {
    const std::optional<std::size_t> winner = tuned.winner;
    const Json choice = winner ? Json(tuned.candidates[*winner]) : Json();
    Json candidates = Json::array();
    for (std::size_t place = 0; place < tuned.candidates.size(); ++place) {
      candidates.push_back(candidate_json(tuned.candidates[place], tuned.placings[place]));
    }
    cases.push_back({{"id", tuned.item.id},
                     {"device", tuning.devices[tuned.item.device].id},
                     {"choice", choice},
                     {"verified", tuned.winner && !tuned.item.is_unverified()},
                     {"timer", tuned.item.measure.timer},
                     {"substitutions", tuned.item.substitutions},
                     {"warnings", tuned.item.warnings},
                     {"candidates", std::move(candidates)}});
  }
  return {{"format", "gpubench-tune"},
          {"version", 1},
          {"context", tuning.context},
          {"devices", tuning.devices},
          {"cases", std::move(cases)}};
}

}  // namespace

void write_tuning_json(std::ostream& out, const Tuning& tuning) {
  out << dump(tuning_json(tuning), 2) << '\n';
}

}  // namespace gpubench::tune
