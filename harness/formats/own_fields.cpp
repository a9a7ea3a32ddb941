#include "formats/own_fields.h"

#include <fmt/format.h>

#include "suite/measure_keys.h"

namespace gpubench {

void JsonForm<StoredMeasure>::write(JsonWriter& json, std::string_view key,
                                    const StoredMeasure& measure) {
  const MeasureSettings& settings = measure.settings;
  json.object(key);
  if (measure.knows_method) {
    json.add("timer", settings.timer).add("cache", settings.cache);
  } else {
    json.add("timer", std::nullopt).add("cache", std::nullopt);
  }
  if (!measure.imported) json.add("launch", settings.launch);
  json.add("statistic", settings.statistic).add("rounds", settings.rounds);
  if (measure.imported) {
    json.end();
    return;
  }
  if (settings.warmup_launches) {
    json.add("warmup", *settings.warmup_launches);
  } else {
    json.add("warmup", settings.warmup_seconds ? fmt::format("{}s", *settings.warmup_seconds)
                                               : "until_steady");
  }
  settings.samples ? json.add("samples", *settings.samples) : json.add("samples", "until_precise");
  json.add("launches_per_sample", settings.launches_per_sample)
      .add("precision", settings.precision)
      .add("max_time", settings.max_time)
      .add("timeout", settings.timeout);
  if (const std::optional<Round>& usual = measure.usual) {
    json.add("gate", usual->method.gate)
        .add("timer_tick", usual->calibration.tick)
        .add("timer_empty", usual->calibration.empty);
  }
  json.end();
}

// The suite's own reader checks each setting.
void JsonForm<StoredMeasure>::read(const JsonValue& json, StoredMeasure& measure) {
  for (const std::string_view key : kMeasureKeys) {
    const std::optional<JsonValue> value = json.find(key);
    if (!value) continue;
    std::string text;
    if (value->is_number()) {
      text = fmt::format("{}{}", value->number(), key == "max_time" || key == "timeout" ? "s" : "");
    } else {
      text = value->text().starts_with("until_") ? kAuto : value->text();
    }
    try {
      set_measure_key(measure.settings, key, text);
    } catch (const InputError& error) {
      value->refuse(fmt::format("is wrong: {}", error.what()));
    }
  }
  measure.settings.timer_forced = false;
  Round& usual = measure.usual.emplace();
  json.read_member("gate", usual.method.gate);
  json.read_member("timer_tick", usual.calibration.tick, {.most = kLongestSample});
  json.read_member("timer_empty", usual.calibration.empty);
}

}  // namespace gpubench
