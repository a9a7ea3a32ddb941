#include "formats/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/json_fields.h"

namespace gpubench {

JsonWriter& JsonWriter::begin(std::string_view key, char opener, char closer) {
  start_member(key);
  text_ += opener;
  closers_ += closer;
  return *this;
}

JsonWriter& JsonWriter::end() {
  text_ += closers_.back();
  closers_.pop_back();
  return *this;
}

JsonWriter& JsonWriter::splice(std::string_view key, std::string_view json) {
  start_member(key);
  text_ += json;
  return *this;
}

void JsonWriter::start_member(std::string_view key) {
  if (closers_.empty()) return;
  if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  if (closers_.back() == ']') return;
  write(key);
  text_ += ':';
}

void JsonWriter::write(std::string_view value) {
  const bool plain = std::ranges::all_of(
      value, [](unsigned char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
  if (plain) {
    text_.append(1, '"').append(value).append(1, '"');
  } else {
    text_ += dump(value);
  }
}

void JsonWriter::write(double value) {
  if (std::isfinite(value)) {
    text_ += fmt::to_string(value);
  } else {
    write(std::nullopt);
  }
}

}  // namespace gpubench
