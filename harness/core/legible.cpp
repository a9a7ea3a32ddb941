#include "core/legible.h"

#include <fmt/format.h>

#include <boost/locale/utf.hpp>
#include <cstdint>
#include <optional>

#include "core/text.h"

namespace gpubench {
namespace {

// Moves past a character. Returns nothing, and stays, if the text does not start with valid UTF-8.
std::optional<std::uint32_t> take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  const char* rest = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(rest, text.data() + text.size());
  if (code == utf::illegal || code == utf::incomplete) return std::nullopt;
  text.remove_prefix(rest - text.data());
  return code;
}

// Line separators, changes of direction, and the two that XML forbids.
bool is_disruptive(std::uint32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
         code == 0xfffe || code == 0xffff;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string legible(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const std::string_view before = text;
    if (const std::optional<std::uint32_t> code = take_character(text); !code) {
      valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(before.front()));
      text.remove_prefix(1);
    } else if (is_disruptive(*code)) {
      valid += fmt::format("\\u{:04x}", *code);
    } else {
      valid += before.substr(0, before.size() - text.size());
    }
  }
  return printable(valid);
}

}  // namespace gpubench
