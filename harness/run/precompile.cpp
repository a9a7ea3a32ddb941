#include "run/precompile.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "backends/cpu/resource_limits.h"
#include "run/host_threads.h"
#include "run/worker.h"

namespace gpubench {
namespace {

bool has_source(const CaseToCompile& each) {
  return each.item->recipe && each.item->recipe->uses(CodeKind::source);
}

std::size_t most_compilers() {
  constexpr std::int64_t kMost = 32;
  constexpr std::int64_t kBytesEach = std::int64_t{2} << 30U;  // Room for large templates.
  const std::int64_t fitting = read_resource_limits().memory_bytes.value_or(INT64_MAX) / kBytesEach;
  return std::clamp<std::int64_t>(std::min<std::int64_t>(share_of_host(), fitting), 1, kMost);
}

// A worker that fails is dropped, and another is started when needed.
class CompilerPool {
 public:
  explicit CompilerPool(const std::string& program) : program_(program) {}

  [[nodiscard]] std::size_t busy() const { return busy_.size(); }

  void start(const CaseToCompile& each) {
    if (idle_.empty()) idle_.emplace_back([](double /*silence*/) {}, program_);
    busy_.splice(busy_.end(), idle_, idle_.begin());
    busy_.back().start_compiling(*each.item, *each.device,
                                 std::max(each.item->measure.timeout, kDefaultDriverTimeout));
  }

  void poll() {
    for (auto next = busy_.begin(); next != busy_.end();) {
      const auto worker = next++;
      try {
        if (worker->has_compiled(1)) idle_.splice(idle_.end(), busy_, worker);
      } catch (const CaseFailure&) {
        busy_.erase(worker);
      }
    }
  }

 private:
  const std::string& program_;
  std::list<Worker> idle_;
  std::list<Worker> busy_;
};

}  // namespace

void precompile(std::span<const CaseToCompile> cases, const std::string& program,
                const WhileCompiling& while_compiling) {
  std::vector<CaseToCompile> wanted;
  std::ranges::copy_if(cases, std::back_inserter(wanted), has_source);
  if (wanted.empty()) return;
  const std::size_t most = most_compilers();
  CompilerPool pool(program);
  for (std::size_t started = 0; started < wanted.size() || pool.busy() > 0; pool.poll()) {
    if (!while_compiling(
            fmt::format("compiling: {} of {} cases", started - pool.busy(), wanted.size())))
      wanted.resize(started);
    while (started < wanted.size() && pool.busy() < most) pool.start(wanted[started++]);
  }
}

}  // namespace gpubench
