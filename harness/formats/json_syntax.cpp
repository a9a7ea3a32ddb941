#include "formats/json_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "core/enum_names.h"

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

// Keeps nothing but the place of the first error.
struct ErrorFinder : nlohmann::json::json_sax_t {
  std::size_t bytes_read = 0;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool end_object() override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    bytes_read = position;
    return false;
  }
};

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
    return fmt::format(
        "it is not JSON, but starts with {}; only JSON and nvbench's tables can be read",
        in_quotes(text.substr(start, text.find_first_of("\r\n", start) - start)));
  }
  const std::string_view content = text.substr(0, text.find_last_not_of(kSpace) + 1);
  ErrorFinder finder;
  if (nlohmann::json::sax_parse(content, &finder)) return std::nullopt;

  const std::string_view before = content.substr(0, finder.bytes_read - 1);
  const auto line = std::ranges::count(before, '\n') + 1;
  if (finder.bytes_read > content.size()) {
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
