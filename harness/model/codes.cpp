#include "model/codes.h"

#include <mutex>
#include <set>

namespace gpubench {

Code Code::read(std::string_view name) {
  // A Code only points to its name, so each name that is read is kept until the program ends.
  static std::mutex mutex;
  static std::set<std::string, std::less<>> kept;
  Code code;
  if (name.empty()) return code;
  if (const auto* known = std::ranges::find(kCodeNames, name); known != kCodeNames.end()) {
    code.name_ = *known;
  } else {
    const std::scoped_lock lock(mutex);
    code.name_ = *kept.emplace(name).first;
  }
  return code;
}

}  // namespace gpubench
