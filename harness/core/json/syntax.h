// What is done with JSON as text, before a parser sees it or after one has refused it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench {

// Far beyond any format that is read, and shallow enough to search by recursion.
inline constexpr std::size_t kDeepestJson = 64;

// The text of each item of the list that the top object has under `key`; none if there is no such
// list, or it never ends. Nothing is checked but that brackets close.
std::vector<std::string_view> items_of_list(std::string_view text, std::string_view key);

// Replaces NaN and Infinity outside strings with null, however C, C++ or Python spell them.
std::string null_non_finite(std::string_view text);

// Why this is not JSON, and where; simdjson tells neither.
std::optional<std::string> syntax_problem(std::string_view text);

// Blanks what a program printed before and after the JSON of Google Benchmark or nvbench. Lines
// keep their numbers, and other text is left as it is.
void blank_surrounding_log(std::string& text);

}  // namespace gpubench
