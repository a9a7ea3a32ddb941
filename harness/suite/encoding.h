#pragma once

#include <string>

namespace gpubench {

// A file's text, without its byte-order mark. It is UTF-8 unless the mark says UTF-16. UTF-8 is not
// checked, so that a stray byte in a comment or a log does no harm. Throws InputError.
std::string to_utf8(std::string bytes);

}  // namespace gpubench
