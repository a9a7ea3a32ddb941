#include "formats/model_fields.h"

namespace gpubench {

void JsonForm<Value>::write(JsonWriter& json, std::string_view key, const Value& value) {
  const std::string text = std::holds_alternative<double>(value) ? to_text(value) : "";
  if (!text.empty() && text.find_first_not_of("-0123456789") == std::string::npos) {
    json.add_literal(key, text + ".0");
  } else {
    std::visit([&](const auto& held) { json.add(key, held); }, value);
  }
}

void JsonForm<Params>::write(JsonWriter& json, std::string_view key, const Params& params) {
  json.object(key);
  for (const auto& [name, value] : params) json.add(name, value);
  json.end();
}

void JsonForm<Params>::read(const JsonValue& json, Params& params) {
  for (const auto& [name, value] : json.members()) {
    if (value.kind() == JsonValue::Kind::flag) {
      params.set(name, value.flag());
    } else if (value.kind() == JsonValue::Kind::integer) {
      params.set(name, value.as<std::int64_t>());
    } else if (value.kind() == JsonValue::Kind::real) {
      params.set(name, value.number());
    } else if (value.kind() != JsonValue::Kind::null || json.is_strict()) {
      params.set(name, value.as<std::string>());
    }
  }
}

}  // namespace gpubench
