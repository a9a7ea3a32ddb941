// What is done with text that a strict parser has refused.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpubench {

// Replaces NaN and Infinity outside strings with null, however C, C++ or Python spell them.
std::string null_non_finite(std::string_view text);

// Why this is not JSON, and where; simdjson tells neither.
std::optional<std::string> syntax_problem(std::string_view text);

}  // namespace gpubench
