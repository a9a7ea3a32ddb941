// The user's Python, as a process that loads gpubench's library and then is a worker. That way it
// is their own interpreter, with its own runtimes, and this program links none.
#pragma once

#include <string>
#include <vector>

namespace gpubench {

// The command for one of apps/python-host's jobs, which `words` name. `program` is another build of
// gpubench, or empty for this one. Throws CouldNotTell if there is no Python, or no such library.
std::vector<std::string> python_command(const std::string& program,
                                        const std::vector<std::string>& words);

}  // namespace gpubench
