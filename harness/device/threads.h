// Threads for the CPU back end's native kernels.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "core/arithmetic.h"
#include "core/errors.h"

namespace gpubench {

// One thread's place in its team.
struct TeamMember {
  std::size_t rank;
  std::size_t size;

  // This thread's [begin, end) of `count` items, cut at multiples of `grain`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> share(std::size_t count,
                                                          std::size_t grain = 1) const {
    const std::size_t grains = ceil_div(count, grain);
    return {std::min(count, grains * rank / size * grain),
            std::min(count, grains * (rank + 1) / size * grain)};
  }
  void barrier() const {
    if (size == 1) return;
#pragma omp barrier
  }
};

// Runs `body(TeamMember)`, which must not throw, on exactly that many threads.
template <typename Body>
void run_team(int threads, const Body& body) {
  if (threads == 1) {
    body(TeamMember{.rank = 0, .size = 1});
    return;
  }
  int granted = 0;
#pragma omp parallel num_threads(threads)
  {
    const int rank = omp_get_thread_num();
    if (rank == 0) granted = omp_get_num_threads();
    body(TeamMember{.rank = static_cast<std::size_t>(rank),
                    .size = static_cast<std::size_t>(omp_get_num_threads())});
  }
  if (granted != threads) {
    throw CaseFailure(Failure::fault, "OpenMP granted " + std::to_string(granted) + " of " +
                                          std::to_string(threads) +
                                          " threads; unset OMP_THREAD_LIMIT and OMP_DYNAMIC");
  }
}

}  // namespace gpubench
