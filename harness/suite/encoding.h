#pragma once

#include <cstdint>
#include <string>

namespace gpubench {

// What to do with UTF-16 that ends within a character. A log may be cut anywhere.
enum class CutShort : std::uint8_t { refuse, accept };

// A file's text, without its byte-order mark. It is UTF-8 unless the mark says UTF-16. UTF-8 is not
// checked, so that a stray byte in a comment or a log does no harm. Throws InputError.
std::string to_utf8(std::string bytes, CutShort cut = CutShort::refuse);

}  // namespace gpubench
