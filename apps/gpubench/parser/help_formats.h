// The command line described for man and for shells, from the parser's own definitions.
#pragma once

#include <string>
#include <string_view>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace gpubench {

inline constexpr const char* kExitStatuses =
    "Exit status: 0 passed, 1 too slow, 2 bad input, 3 could not tell, 4 too noisy, 5 a case "
    "failed.";

// Throws InputError for an unknown format.
std::string generate_help(const CLI::App& app, std::string_view format);

}  // namespace gpubench
