#include "results/kernel_shares.h"

#include <algorithm>

namespace gpubench {

std::vector<KernelShare> kernel_shares(std::span<const Round> rounds) {
  KernelTotals means;
  for (const Round& round : rounds)
    add_scaled(means, round.kernels, 1 / static_cast<double>(rounds.size()));
  double whole = 0;
  for (const auto& [name, time] : means) whole += time.seconds;
  std::vector<KernelShare> shares;
  for (const auto& [name, time] : means)
    shares.push_back({name, time, whole > 0 ? time.seconds / whole : 0});
  std::ranges::stable_sort(shares, std::greater(), &KernelShare::share);
  return shares;
}

}  // namespace gpubench
