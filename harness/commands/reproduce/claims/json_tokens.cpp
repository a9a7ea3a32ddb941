#include "commands/reproduce/claims/json_tokens.h"

#include <algorithm>

#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims {

std::vector<Token> tokens_of(std::string_view text) {
  constexpr std::size_t kMostTokens = 1'000'000;
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < text.size() && tokens.size() < kMostTokens;) {
    std::size_t end = at + 1;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      if (end >= text.size()) break;
      tokens.push_back({'"', text.substr(at + 1, end - at - 1)});
      ++end;
    } else if (contains("{}[]:", text.substr(at, 1))) {
      tokens.push_back({text[at], ""});
    } else if (text[at] != ' ' && text[at] != ',') {
      end = std::min(text.find_first_of(" ,]}", at), text.size());
      const std::string_view word = text.substr(at, end - at);
      const bool is_value =
          figure_from(word) || word == "true" || word == "false" || word == "null";
      if (!is_value && (tokens.size() < 2 || tokens[0].kind == '[')) return {};
      tokens.push_back({'#', word});
    }
    at = end;
  }
  return tokens;
}

}  // namespace gpubench::claims
