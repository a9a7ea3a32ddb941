#include "core/json/writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <vector>

#include "core/json/rapidjson.h"

namespace gpubench {
namespace {

using CompactWriter = rapidjson::Writer<rapidjson::StringBuffer>;

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    rapidjson::MemoryStream bytes(text.data(), text.size());
    unsigned code = 0;
    const bool decoded = rapidjson::UTF8<>::Decode(bytes, &code);
    valid += decoded ? text.substr(0, bytes.Tell()) : "\uFFFD";
    text.remove_prefix(decoded ? bytes.Tell() : 1);
  }
  return valid;
}

void write_string(auto& writer, std::string_view text) {
  std::string valid;
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
    valid = as_valid_utf8(text);
    text = valid;
  }
  writer.String(text.empty() ? "" : text.data(), text.size());
}

}  // namespace

struct JsonWriter::State {
  struct Container {
    bool is_object;
    JsonLayout layout;
  };

  // PrettyWriter is a Writer whose functions add white space, so one text can have both layouts.
  void in_layout_of_container(const auto& write) {
    if (!open.empty() && open.back().layout == JsonLayout::indented) {
      write(writer);
    } else {
      write(static_cast<CompactWriter&>(writer));
    }
  }

  void member(std::string_view key, const auto& write_value) {
    in_layout_of_container([&](auto& to) {
      if (!open.empty() && open.back().is_object) write_string(to, key);
      write_value(to);
    });
  }

  std::ostream* out = nullptr;
  JsonLayout usual = JsonLayout::compact;
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer{buffer};
  std::vector<Container> open;
};

JsonWriter::JsonWriter() : state_(std::make_unique<State>()) { state_->writer.SetIndent(' ', 2); }

JsonWriter::JsonWriter(std::ostream& out, JsonLayout usual) : JsonWriter() {
  state_->out = &out;
  state_->usual = usual;
}

JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::object(std::string_view key, std::optional<JsonLayout> layout) {
  state_->member(key, [](auto& to) { to.StartObject(); });
  state_->open.push_back({true, layout.value_or(state_->usual)});
  return *this;
}

JsonWriter& JsonWriter::array(std::string_view key, std::optional<JsonLayout> layout) {
  state_->member(key, [](auto& to) { to.StartArray(); });
  state_->open.push_back({false, layout.value_or(state_->usual)});
  return *this;
}

JsonWriter& JsonWriter::end() {
  constexpr std::size_t kBlockBytes = 1U << 16U;
  State& state = *state_;
  state.in_layout_of_container(
      [&](auto& to) { state.open.back().is_object ? to.EndObject() : to.EndArray(); });
  state.open.pop_back();
  if (state.out != nullptr && (state.open.empty() || state.buffer.GetSize() >= kBlockBytes)) {
    *state.out << std::string_view(state.buffer.GetString(), state.buffer.GetSize());
    if (state.open.empty()) *state.out << '\n';
    state.buffer.Clear();
  }
  return *this;
}

JsonWriter& JsonWriter::add_if_any(std::string_view key, std::string_view text) {
  return text.empty() ? add(key, std::nullopt) : add(key, text);
}

JsonWriter& JsonWriter::add_literal(std::string_view key, std::string_view literal) {
  state_->member(
      key, [&](auto& to) { to.RawValue(literal.data(), literal.size(), rapidjson::kNumberType); });
  return *this;
}

std::string JsonWriter::text() const {
  return {state_->buffer.GetString(), state_->buffer.GetSize()};
}

void JsonWriter::add_text(std::string_view key, std::string_view text) {
  state_->member(key, [&](auto& to) { write_string(to, text); });
}

void JsonWriter::add_number(std::string_view key, std::int64_t number) {
  state_->member(key, [&](auto& to) { to.Int64(number); });
}

void JsonWriter::add_number(std::string_view key, std::uint64_t number) {
  state_->member(key, [&](auto& to) { to.Uint64(number); });
}

void JsonWriter::add_number(std::string_view key, double number) {
  if (!std::isfinite(number)) {
    add(key, std::nullopt);
  } else if (number == 0 && std::signbit(number)) {
    add_literal(key, "-0.0");  // "-0" would be read as an integer, which has no such sign.
  } else {
    std::array<char, 32> digits{};
    add_literal(key, {digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)});
  }
}

}  // namespace gpubench
