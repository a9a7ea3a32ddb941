#include <algorithm>

#include "commands/compare/compare.h"

namespace gpubench {

std::string rerun_command(const Results& run, const Case& item) {
  constexpr auto kKept = names("--set", "--timer", "--rounds", "--warp-size", "--tuned", "--soak",
                               "--baseline", "--last", "--against", "--against-binary",
                               "--threshold", "--max-rounds", "--must-resolve");
  const std::string& suite = run.context.suite;
  if (run.imported() || suite.empty()) return "";
  std::string command =
      "gpubench run " + shell_quote(suite.starts_with('-') ? "./" + suite : suite);
  const std::vector<std::string>& words = run.context.command;
  // A time taken while the other GPUs were busy is of another case than one taken alone.
  const bool concurrent = std::ranges::count(words, "--concurrent") != 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (words[i] == "--across-devices" || words[i] == "--no-skips") command += " " + words[i];
    const std::string flag = words[i].substr(0, equals);
    if (std::ranges::count(kKept, flag) == 0 && !(concurrent && flag == "--device")) continue;
    command += " " + shell_quote(words[i]);
    if (equals == std::string::npos && i + 1 < words.size())
      command += " " + shell_quote(words[++i]);
  }
  command += concurrent ? " --concurrent" : " --device " + shell_quote(run.device_of(item).id);
  return command + (item.id.starts_with('-') ? " --filter=" : " --filter ") +
         shell_quote(glob_escape(item.id));
}

}  // namespace gpubench
