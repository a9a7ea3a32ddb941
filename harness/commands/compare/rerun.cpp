#include "commands/compare/compare.h"

#include <algorithm>

namespace gpubench {

std::string rerun_command(const Results& run, const Case& item) {
  constexpr auto kKept =
      names("--set", "--timer", "--rounds", "--warp-size", "--tuned", "--baseline", "--last",
            "--against", "--against-binary", "--threshold", "--max-rounds", "--must-resolve");
  const std::string& suite = run.context.suite;
  if (run.imported() || suite.empty()) return "";
  std::string command =
      "gpubench run " + shell_quote(suite.starts_with('-') ? "./" + suite : suite);
  const std::vector<std::string>& words = run.context.command;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (words[i] == "--across-devices" || words[i] == "--no-skips") command += " " + words[i];
    if (std::ranges::count(kKept, words[i].substr(0, equals)) == 0) continue;
    command += " " + shell_quote(words[i]);
    if (equals == std::string::npos && i + 1 < words.size())
      command += " " + shell_quote(words[++i]);
  }
  return command + " --device " + shell_quote(run.device_of(item).id) +
         (item.id.starts_with('-') ? " --filter=" : " --filter ") +
         shell_quote(glob_escape(item.id));
}

}  // namespace gpubench
