#include "core/json/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/enum_names.h"
#include "core/json/rapidjson.h"

namespace gpubench {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool is_non_finite(std::string_view word) {
  constexpr auto kSpellings = names("NaN", "nan", "nan(ind)", "Infinity", "inf");
  if (word.starts_with('-')) word.remove_prefix(1);
  return std::ranges::find(kSpellings, word) != kSpellings.end();
}

// Of a string with its quotes, a bare word, or one other character.
std::size_t token_length(std::string_view text) {
  if (text.front() != '"') return std::max<std::size_t>(text.find_first_of("\"[]{}:, \t\r\n"), 1);
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

// Of a value or a member: up to the comma or the bracket that follows it.
std::size_t item_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at += token_length(text.substr(at)) - 1;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}' || c == ',') {
      if (depth == 0) return at;
      if (c != ',') --depth;
    }
  }
  return text.size();
}

// Removes the token, and the space before it, if the text goes on with that.
bool consume(std::string_view& text, std::string_view token) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

// Stops the parser where the text is nested too deeply.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these names.
struct DepthLimit : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DepthLimit> {
  std::size_t depth = 0;

  bool StartObject() { return ++depth < kDeepestJson; }
  bool StartArray() { return StartObject(); }
  bool EndObject(std::size_t /*members*/) { return depth-- > 0; }
  bool EndArray(std::size_t items) { return EndObject(items); }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<std::string_view> items_of_list(std::string_view text, std::string_view key) {
  if (!consume(text, "{")) return {};
  while (!consume(text, fmt::format("\"{}\"", key))) {
    text.remove_prefix(item_length(text));
    if (!consume(text, ",")) return {};
  }
  if (!consume(text, ":") || !consume(text, "[") || consume(text, "]")) return {};
  std::vector<std::string_view> items;
  for (bool more = true; more; more = consume(text, ",")) {
    items.push_back(text.substr(0, item_length(text)));
    text.remove_prefix(items.back().size());
  }
  return consume(text, "]") ? items : std::vector<std::string_view>();
}

void blank_surrounding_log(std::string& text) {
  const auto opens_results = [&](std::size_t at) {
    std::string_view rest = std::string_view(text).substr(at + 1);
    return (at == 0 || text[at - 1] == '\n') &&
           (consume(rest, "\"context\"") || consume(rest, "\"meta\"") ||
            consume(rest, "\"devices\""));
  };
  std::size_t start = text.find('{');
  while (start != std::string::npos && !opens_results(start)) start = text.find('{', start + 1);
  const std::size_t first = text.find_first_not_of(kSpace);
  if (start == std::string::npos || (start != first && text[first] == '{')) return;
  const std::size_t end = text.rfind("\n}");
  // What follows may be the start of a second run, which must not be lost in silence.
  if (end != std::string::npos && end > start && text.find("\n{", end) == std::string::npos) {
    text.resize(end + 2);
  }
  const std::span log = std::span(text).first(start);
  std::ranges::replace_if(log, [](char c) { return c != '\n'; }, ' ');
}

std::string null_non_finite(std::string_view text) {
  std::string mended;
  mended.reserve(text.size());
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    mended += is_non_finite(token) ? "null" : token;
    text.remove_prefix(token.size());
  }
  return mended;
}

std::optional<std::string> syntax_problem(std::string_view text) {
  const std::size_t start = text.find_first_not_of(kSpace);
  if (start == std::string_view::npos) return "it is empty";
  if (text[start] != '{' && text[start] != '[') {
    return "it is not JSON, but starts with " +
           in_quotes(text.substr(start, text.find_first_of("\r\n", start) - start));
  }
  const std::string_view content = text.substr(0, text.find_last_not_of(kSpace) + 1);
  rapidjson::MemoryStream bytes(content.data(), content.size());
  DepthLimit limit;
  const rapidjson::ParseResult error =
      rapidjson::Reader().Parse < rapidjson::kParseValidateEncodingFlag |
      rapidjson::kParseNumbersAsStringsFlag > (bytes, limit);
  // RapidJSON takes a zero byte for the end of the text.
  if (!error.IsError() && bytes.Tell() == content.size()) return std::nullopt;
  if (error.Code() == rapidjson::kParseErrorTermination) {
    return fmt::format("it is nested too deeply: {} levels or more", kDeepestJson);
  }

  const std::string_view before =
      content.substr(0, error.IsError() ? error.Offset() : bytes.Tell());
  const auto line = std::ranges::count(before, '\n') + 1;
  // A character that lacks its last bytes takes those that follow, even the closing brace.
  const bool not_utf8 = error.Code() == rapidjson::kParseErrorStringInvalidEncoding &&
                        before.size() < content.size() &&
                        static_cast<unsigned char>(content[before.size()]) >= 0x80;
  if (not_utf8 && content.ends_with('}')) {
    return fmt::format("its line {} is not UTF-8; save it as UTF-8", line);
  }
  if (bytes.Tell() == content.size()) {
    return fmt::format("it is truncated: its JSON breaks off at line {}", line);
  }
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t column = before.size() - line_start;
  const std::string_view row =
      content.substr(line_start, content.find('\n', line_start) - line_start);
  constexpr std::size_t kShown = 15;
  return fmt::format("it is not valid JSON at line {}, column {}, near {}", line, column + 1,
                     in_quotes(trim(row.substr(column - std::min(column, kShown), 2 * kShown))));
}

}  // namespace gpubench
