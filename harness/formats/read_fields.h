// Reads the plain values whose fields results/json_fields.h lists. What a file lacks is left as it
// was, and what it adds is ignored.
#pragma once

#include <concepts>
#include <limits>

#include "formats/json_fields.h"
#include "formats/json_value.h"

namespace gpubench {

template <typename T>
void read_into(const JsonValue& json, T& value);

template <typename T>
void read_into(const JsonValue& json, std::optional<T>& value) {
  if (json.kind() != JsonValue::Kind::null) read_into(json, value.emplace());
}

template <typename T>
void read_into(const JsonValue& json, std::vector<T>& values) {
  const std::vector<JsonValue> items = json.items();
  values.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) read_into(items[i], values[i]);
}

template <typename T>
void read_member(const JsonValue& object, std::string_view key, T& value) {
  if (const std::optional<JsonValue> member = object.find(key)) read_into(*member, value);
}

template <typename T>
void read_into(const JsonValue& json, T& value) {
  if constexpr (HasFields<T>) {
    std::apply([&](auto... each) { (read_member(json, each.first, value.*each.second), ...); },
               kFields<T>);
  } else if constexpr (NamedEnum<T>) {
    value = static_cast<T>(json.choice(kEnumNames<T>));
  } else if constexpr (std::same_as<T, ExitStatus>) {
    value = static_cast<T>(json.integer(0, static_cast<int>(ExitStatus::terminated)));
  } else if constexpr (std::same_as<T, Code>) {
    value = Code::read(json.text());
  } else if constexpr (std::same_as<T, bool>) {
    value = json.flag();
  } else if constexpr (std::same_as<T, std::uint64_t>) {
    value = json.unsigned_integer();
  } else if constexpr (std::integral<T>) {
    value =
        static_cast<T>(json.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, double>) {
    value = json.number();
  } else {
    value = json.text();
  }
}

}  // namespace gpubench
