// Makes any bytes safe to show, in every format.
#pragma once

#include <string>
#include <string_view>

namespace gpubench {

constexpr bool is_utf8_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

bool is_utf8(std::string_view text);

// Valid UTF-8 on one line. Stray bytes, controls and what reorders text are spelled out: `\xff`.
std::string legible(std::string_view text);

}  // namespace gpubench
