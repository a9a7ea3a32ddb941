// A user's code as it is on the disk.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "kernels/user_kernel/linked_libraries.h"
#include "workload/recipe.h"

namespace gpubench::user_kernel {

struct CodeFiles {
  std::string content;  // Of the file itself, unless it is a library.
  // Of it and of all that it may include or links, but for the toolkit's headers, the language's
  // runtimes and the driver.
  std::string hash;
  // False if an #include is spelled by a macro, or options are in a file, so the hash may miss it.
  bool complete = true;
  std::set<std::string> mentioned;        // Those of the variables, and DTYPE, that the files name.
  std::set<std::filesystem::path> paths;  // Of a source and its headers, without links.
  LinkedFiles linked;                     // Of a library.
  std::vector<std::string> modules;       // Of Python: its own file, and those that it may import.
  std::string obstacle;  // Why Python cannot run here, in which case nothing else is known.
};

// What a case's options and values may add to the files that its source includes.
struct IncludeHints {
  std::vector<std::string> paths;  // Folders and files that options name.
  std::vector<std::string> names;  // What a macro in an #include might stand for.

  [[nodiscard]] bool empty() const { return paths.empty() && names.empty(); }
  auto operator<=>(const IncludeHints&) const = default;
};

// `files` are the routine's as they are without hints.
IncludeHints include_hints(const KernelRecipe& recipe, const Routine& routine,
                           const CodeFiles& files, const Params& params);

// Throws InputError.
CodeFiles read_code(const KernelRecipe& recipe, const Routine& routine,
                    const IncludeHints& hints = {});

}  // namespace gpubench::user_kernel
