#pragma once

#include <string>

namespace gpubench {

// Converts a text file as editors save it: UTF-8, -16 or -32, with or without a byte order mark, or
// else Windows-1252. Throws InputError.
std::string to_utf8(const std::string& bytes);

}  // namespace gpubench
