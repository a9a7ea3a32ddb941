// JSON a line at a time, for pasted documents that no parser would accept.
#pragma once

#include <string_view>
#include <vector>

namespace gpubench::claims {

struct Token {
  char kind;  // A bracket, a colon, `"` for a string, or `#` for another value.
  std::string_view text;
};

// None if the line is not JSON. A string that the line's end may have cut is left out.
std::vector<Token> tokens_of(std::string_view text);

}  // namespace gpubench::claims
