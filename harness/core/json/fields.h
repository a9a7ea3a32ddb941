// How a type says what its JSON is. JsonWriter and JsonValue both follow that one description.
//
// A struct lists its fields. An enumeration is its name, an absent value is null, a map with text
// for keys is an object, and any other range is a list. Other types specialize JsonForm.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>

namespace gpubench {

// What a reader checks of a field, besides its type.
struct FieldRule {
  bool required = false;
  double least = 0;  // With `most`, the range of a number. They are equal if any number will do.
  double most = 0;
};

inline constexpr FieldRule kRequired{.required = true};

template <typename T>
struct Field {
  std::string_view key;
  T& value;
  FieldRule rule;
};

template <typename T>
Field<T> field(std::string_view key, T& value, FieldRule rule = {}) {
  return {key, value, rule};
}

// Specialize with a function that passes the fields to `visit`, in the order they are written:
//
//   [](auto& visit, auto& note) { visit(field("code", note.code), field("message", note.message));
//   }
template <typename Struct>
inline constexpr auto kFields = nullptr;

template <typename Struct>
concept HasFields = !std::is_null_pointer_v<decltype(kFields<Struct>)>;

// Specialize with `static void write(JsonWriter&, std::string_view key, const T&)` and
// `static void read(const JsonValue&, T&)`.
template <typename T>
struct JsonForm {};

template <typename T>
concept HasJsonForm = requires { &JsonForm<T>::write; };

template <typename T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
concept KeyedByText = requires(const T& map) { std::string_view(map.begin()->first); };

}  // namespace gpubench
