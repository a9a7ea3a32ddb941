// Writes strict JSON as it goes, with no tree. Only the .cpp files of this folder see RapidJSON.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "core/enum_names.h"
#include "core/json/fields.h"

namespace gpubench {

// Of an object or a list: all on one line, or with a line for each member.
enum class JsonLayout : std::uint8_t { compact, indented };

// NaN and infinity are written as null. Bytes that are not UTF-8, as in an old file name, become
// U+FFFD. Keys are left empty at the top and within lists.
class JsonWriter {
 public:
  // Keeps what is written, for `text`.
  JsonWriter();
  // Passes it on in blocks, and ends it with a newline.
  explicit JsonWriter(std::ostream& out, JsonLayout usual = JsonLayout::compact);
  ~JsonWriter();

  // Members follow until the matching `end`.
  JsonWriter& object(std::string_view key = {}, std::optional<JsonLayout> layout = {});
  JsonWriter& array(std::string_view key = {}, std::optional<JsonLayout> layout = {});
  JsonWriter& end();

  template <typename T>
  JsonWriter& add(std::string_view key, const T& value) {
    if constexpr (HasJsonForm<T>) {
      JsonForm<T>::write(*this, key, value);
    } else if constexpr (HasFields<T>) {
      object(key).add_fields(value).end();
    } else if constexpr (IsOptional<T>) {
      value ? add(key, *value) : add(key, std::nullopt);
    } else if constexpr (std::same_as<T, std::nullopt_t>) {
      add_literal(key, "null");
    } else if constexpr (std::same_as<T, bool>) {
      add_literal(key, value ? "true" : "false");
    } else if constexpr (std::signed_integral<T>) {
      add_number(key, std::int64_t{value});
    } else if constexpr (std::unsigned_integral<T>) {
      add_number(key, std::uint64_t{value});
    } else if constexpr (std::floating_point<T>) {
      add_number(key, double{value});
    } else if constexpr (NamedEnum<T>) {
      add_text(key, name_of(value));
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      add_text(key, value);
    } else if constexpr (KeyedByText<T>) {
      object(key);
      for (const auto& [name, member] : value) add(name, member);
      end();
    } else {
      array(key);
      for (const auto& item : value) add({}, item);
      end();
    }
    return *this;
  }

  // To the object that is open. `more` is for a description that takes more than the struct.
  template <HasFields Struct>
  JsonWriter& add_fields(const Struct& value, const auto&... more) {
    const auto visit = [this](const auto&... each) { (this->add(each.key, each.value), ...); };
    kFields<Struct>(visit, value, more...);
    return *this;
  }

  // Null if it is empty.
  JsonWriter& add_if_any(std::string_view key, std::string_view text);
  // A number, `true`, `false` or `null`, as JSON spells it.
  JsonWriter& add_literal(std::string_view key, std::string_view literal);

  [[nodiscard]] std::string text() const;

 private:
  struct State;

  void add_text(std::string_view key, std::string_view text);
  void add_number(std::string_view key, std::int64_t number);
  void add_number(std::string_view key, std::uint64_t number);
  // In the fewest digits that read back as the same number.
  void add_number(std::string_view key, double number);

  std::unique_ptr<State> state_;
};

template <typename T>
std::string to_json(const T& value) {
  return JsonWriter().add({}, value).text();
}

// An object with those fields.
template <typename... T>
std::string json_object(const Field<T>&... each) {
  JsonWriter json;
  json.object();
  (json.add(each.key, each.value), ...);
  return json.end().text();
}

}  // namespace gpubench
