// Writes JSON as it goes. Building a tree for each case first would take most of a large plan's
// time.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/enum_names.h"

namespace gpubench {

class JsonWriter {
 public:
  // Members follow until the matching `end`. Keys are left empty at the top and within arrays.
  JsonWriter& object(std::string_view key = {}) { return begin(key, '{', '}'); }
  JsonWriter& array(std::string_view key) { return begin(key, '[', ']'); }
  JsonWriter& end();

  template <typename T>
  JsonWriter& add(std::string_view key, const T& value) {
    start_member(key);
    write(value);
    return *this;
  }
  // Adds a value that is JSON already.
  JsonWriter& splice(std::string_view key, std::string_view json);

  [[nodiscard]] const std::string& text() const { return text_; }
  void clear() { text_.clear(); }

 private:
  JsonWriter& begin(std::string_view key, char opener, char closer);
  void start_member(std::string_view key);

  void write(std::string_view value);
  void write(std::nullopt_t /*absent*/) { text_ += "null"; }
  void write(double value);
  template <std::integral T>
  void write(T value) {
    if constexpr (std::same_as<T, bool>) {
      text_ += value ? "true" : "false";
    } else {
      text_ += std::to_string(value);
    }
  }
  void write(NamedEnum auto value) { write(name_of(value)); }
  template <typename T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : write(std::nullopt);
  }
  template <typename... T>
  void write(const std::variant<T...>& value) {
    std::visit([this](const auto& held) { this->write(held); }, value);
  }

  std::string text_;
  std::string closers_;
};

}  // namespace gpubench
