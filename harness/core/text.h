// Handling of names and other text that users type.
#pragma once

#include <charconv>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
// Of a name in C.
constexpr bool is_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

// The number that the text starts with.
template <typename T>
T leading_number(std::string_view text, T otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
// Splits at each separator, and trims the pieces.
std::vector<std::string> split(std::string_view text, char separator);
// The pieces that are not empty, with the separator between them.
std::string joined(const std::vector<std::string>& pieces, std::string_view separator = ", ");

// Shell patterns, in which `*` also matches `/`.
bool glob_matches(const std::string& pattern, const std::string& text);

// A pattern that matches that text alone.
std::string glob_escape(std::string_view text);
// As one word of a POSIX shell's command, on one line.
std::string shell_quote(std::string_view text);

// Escapes control characters, so that a name cannot move the cursor or forge a line of a log.
std::string printable(std::string_view text);
// In quotes and of bounded length, for an error message.
std::string in_quotes(std::string_view text);
// The columns that UTF-8 text takes on a terminal.
std::size_t display_width(std::string_view text);
// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

// "unknown key 'bites'; did you mean 'bytes'? (valid: bytes, direction)"
std::string unknown_name(std::string_view what, std::string_view given,
                         std::span<const std::string_view> valid);
// The index of `given` in any letter case; otherwise an InputError that names the nearest.
std::size_t choose(std::string_view given, std::span<const std::string_view> valid,
                   std::string_view what);

}  // namespace gpubench
