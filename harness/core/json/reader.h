// Reads JSON. Only reader.cpp sees simdjson, whose header is slow to compile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/enum_names.h"
#include "core/json/fields.h"

namespace gpubench {

class JsonWriter;

enum class JsonRules : std::uint8_t {
  // For results, of any release or tool. A field that is missing or null keeps the value it had,
  // and the bare NaN and Infinity that some tools write are read as null.
  tolerant,
  // Every field of a description must be there.
  strict,
};

// A view of one value. Asking for what it is not throws an InputError that says where it is.
class JsonValue {
 public:
  enum class Kind : std::uint8_t { null, flag, integer, real, text, list, object };

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is_number() const { return kind() == Kind::integer || kind() == Kind::real; }

  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  [[nodiscard]] std::string_view text() const;
  // The index of the text among those.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> valid) const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonValue>> members() const;

  // A member that is null counts as missing.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  [[nodiscard]] JsonValue at(std::string_view key) const;
  // Empty, or false, if the member is missing.
  [[nodiscard]] std::string text_at(std::string_view key) const;
  [[nodiscard]] bool flag_at(std::string_view key) const;
  [[nodiscard]] std::vector<JsonValue> items_at(std::string_view key) const;

  [[nodiscard]] bool is_strict() const;

  // As fields.h says. Members that a description does not name are ignored.
  template <typename T>
  void read(T& value, const FieldRule& rule = {}) const {
    if constexpr (HasJsonForm<T>) {
      JsonForm<T>::read(*this, value);
    } else if constexpr (HasFields<T>) {
      read_fields(value);
    } else if constexpr (IsOptional<T>) {
      kind() == Kind::null ? value.reset() : read(value.emplace(), rule);
    } else if constexpr (std::same_as<T, bool>) {
      value = flag();
    } else if constexpr (std::same_as<T, std::uint64_t>) {
      value = unsigned_integer();
    } else if constexpr (std::integral<T>) {
      value = static_cast<T>(integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else if constexpr (std::same_as<T, double>) {
      value = number();
    } else if constexpr (NamedEnum<T>) {
      value = static_cast<T>(choice(kEnumNames<T>));
    } else if constexpr (std::same_as<T, std::string>) {
      value = text();
    } else if constexpr (KeyedByText<T>) {
      for (const auto& [name, member] : members()) member.read(value[std::string(name)]);
    } else {
      const std::vector<JsonValue> list = items();
      value.resize(list.size());
      for (std::size_t i = 0; i < list.size(); ++i) list[i].read(value[i]);
    }
    if constexpr (std::is_arithmetic_v<T>) {
      if (rule.least != rule.most) static_cast<void>(number(rule.least, rule.most));
    }
  }

  template <typename T>
  [[nodiscard]] T as() const {
    T value{};
    read(value);
    return value;
  }

  template <typename T>
  void read_member(std::string_view key, T& value, const FieldRule& rule = {}) const {
    Handle next{};
    read_field(field(key, value, rule), next);
  }

  // `more` is for a description that takes more than the struct.
  template <HasFields Struct>
  void read_fields(Struct& value, auto&... more) const {
    Handle next{};
    const auto visit = [&](const auto&... each) { (this->read_field(each, next), ...); };
    kFields<Struct>(visit, value, more...);
  }

  // Throws "cases[3].rounds[0] " followed by the complaint.
  [[noreturn]] void refuse(std::string_view complaint) const;

 private:
  using Handle = std::array<std::uintptr_t, 2>;  // The bytes of simdjson's element or iterator.

  friend class JsonReader;
  friend struct JsonForm<JsonValue>;
  struct Tree;

  JsonValue(Handle handle, const Tree* tree) : handle_(handle), tree_(tree) {}
  // `next` is the member after the last one found, or zeros at first.
  std::optional<JsonValue> find_field(std::string_view key, bool required, Handle& next) const;
  template <typename T>
  void read_field(const Field<T>& each, Handle& next) const {
    const std::optional<JsonValue> member = find_field(each.key, each.rule.required, next);
    if (member) member->read(each.value, each.rule);
  }
  [[nodiscard]] std::optional<std::string> path_to(const JsonValue& target) const;
  [[noreturn]] void refuse_kind(std::string_view wanted) const;

  Handle handle_;
  const Tree* tree_;
};

// Copies a value, whatever it is.
template <>
struct JsonForm<JsonValue> {
  static void write(JsonWriter& json, std::string_view key, const JsonValue& value);
};

// A JSON text, in UTF-8. Its values are views into it.
class JsonReader {
 public:
  // A tree takes several times the memory of its text, so the items of the list that the top object
  // has under `long_list` are parsed one at a time. Throws InputError.
  JsonReader(std::string text, JsonRules rules, std::string long_list = {});
  ~JsonReader();

  // In it, the long list may seem empty.
  [[nodiscard]] JsonValue top() const&;
  [[nodiscard]] JsonValue top() const&& = delete;
  // A view of an item ends with its visit. Throws InputError.
  void for_each_item(const std::function<void(const JsonValue&)>& visit) const;

 private:
  JsonValue parse(std::string_view piece, JsonValue::Tree& tree) const;

  std::string text_;
  JsonRules rules_;
  std::string long_list_;
  std::vector<std::string_view> items_;
  std::unique_ptr<JsonValue::Tree> top_;
};

}  // namespace gpubench
