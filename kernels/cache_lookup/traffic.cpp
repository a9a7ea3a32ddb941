#include "kernels/cache_lookup/traffic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/heartbeat.h"
#include "core/parallel.h"
#include "kernels/common/random_at.h"

namespace gpubench::cache_lookup {
namespace {

// Devroye's rejection method, over the positive integers below 2^62. An attempt takes two words of
// the random sequence and depends on nothing else, so all cores make attempts ahead of their use.
class ZipfRows {
 public:
  ZipfRows(std::int64_t rows, double alpha, const Random& random)
      : random_(random), power_(alpha - 1), rows_(rows) {
    std::iota(rows_.begin(), rows_.end(), 0);
    Random(random).shuffle(std::span(rows_));
    for (std::size_t x = 1; x < steps_.size(); ++x) steps_[x] = step_at(static_cast<double>(x));
  }

  [[nodiscard]] std::uint64_t words_shuffled() const { return rows_.size() - 1; }

  // Advances `position` past the words that it takes.
  std::int32_t draw(std::uint64_t& position) {
    Attempts& ahead = attempts_.at(position % 2);
    while (true) {
      if ((position - ahead.first) / 2 >= ahead.rows.size()) look_ahead(ahead, position);
      const std::int32_t row = ahead.rows[(position - ahead.first) / 2];
      position += 2;
      if (row != kRejected) return row;
    }
  }

 private:
  static constexpr std::int32_t kRejected = -1;

  struct Attempts {
    std::uint64_t first = 0;
    std::vector<std::int32_t> rows;
  };

  [[nodiscard]] double step_at(double x) const { return std::expm1(power_ * std::log1p(1 / x)); }

  [[nodiscard]] std::int32_t attempt(std::uint64_t position) const {
    const double x =
        std::floor(std::pow(1 - (uniform_at(random_, position) * (1 - least_)), -1 / power_));
    const double step = x < kCommon ? steps_[static_cast<std::size_t>(x)] : step_at(x);
    if (uniform_at(random_, position + 1) * x * step / (base_ - 1) <= (1 + step) / base_)
      return rows_[(static_cast<std::uint64_t>(x) - 1) % rows_.size()];
    return kRejected;
  }

  void look_ahead(Attempts& ahead, std::uint64_t position) const {
    ahead.first = position;
    ahead.rows.resize(std::clamp<std::size_t>(2 * ahead.rows.size(), 64, 1U << 18U));
    for_each_chunk(ahead.rows.size(), grain_for(128), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) ahead.rows[i] = attempt(position + (2 * i));
    });
  }

  static constexpr std::size_t kCommon = 4096;

  Random random_;
  double power_;
  double base_ = std::pow(2, power_);
  double least_ = std::pow(0x1p62, -power_);
  std::vector<double> steps_ = std::vector<double>(kCommon);
  std::vector<std::int32_t> rows_;    // From the most popular.
  std::array<Attempts, 2> attempts_;  // From even positions, and from odd ones.
};

// As FBGEMM's benchmark: a bag is the first distinct rows of thrice as many draws. False if there
// were too few. `taken` has a flag for each row, and is left clear.
bool fill_bag(std::span<std::int32_t> bag, ZipfRows& zipf, std::uint64_t& position,
              std::vector<bool>& taken) {
  std::size_t found = 0;
  for (std::size_t turn = 0; turn < 3 * bag.size() && found < bag.size(); ++turn) {
    const std::int32_t row = zipf.draw(position);
    if (taken[row]) continue;
    taken[row] = true;
    bag[found++] = row;
  }
  for (const std::int32_t row : bag.first(found)) taken[row] = false;
  return found == bag.size();
}

// Every choice of exactly that many positions is as likely as any other.
void reuse_positions(std::span<const std::int32_t> before, std::span<std::int32_t> batch,
                     double share, Random& random) {
  auto wanted = static_cast<std::uint64_t>(std::llround(share * static_cast<double>(batch.size())));
  for (std::size_t i = 0; wanted > 0; ++i) {
    if (random.below(batch.size() - i) >= wanted) continue;
    batch[i] = before[i];
    --wanted;
  }
}

}  // namespace

Traffic Traffic::in_equal_bags(std::vector<std::int32_t> indices, int bags, int bag_size) {
  Traffic traffic{.indices = std::move(indices)};
  while (traffic.starts.back() < std::ssize(traffic.indices)) {
    for (int bag = 0; bag <= bags; ++bag) traffic.offsets.push_back(bag * bag_size);
    traffic.starts.push_back(traffic.starts.back() + traffic.offsets.back());
  }
  return traffic;
}

int Traffic::most_positions() const {
  int most = 0;
  for (std::size_t i = 0; i < batches(); ++i) most = std::max(most, batch(i).positions);
  return most;
}

Batch Traffic::batch_at(std::size_t index, const Batch& bases) const {
  return {.indices = bases.indices + starts[index],
          .offsets = bases.offsets + (offsets.size() / batches() * index),
          .weights = weights.empty() ? nullptr : bases.weights + starts[index],
          .positions = static_cast<int>(starts[index + 1] - starts[index])};
}

Batch Traffic::batch(std::size_t index) const {
  return batch_at(
      index, {.indices = indices.data(), .offsets = offsets.data(), .weights = weights.data()});
}

Traffic generate_traffic(const Geometry& geometry, const TrafficPattern& pattern) {
  const Random random(kDataSeed + 1);
  std::optional<ZipfRows> zipf;
  if (pattern.zipf_alpha > 1) zipf.emplace(geometry.rows, pattern.zipf_alpha, random);
  std::uint64_t position = zipf ? zipf->words_shuffled() : 0;
  std::vector<bool> taken(zipf ? geometry.rows : 0);
  const auto positions = static_cast<std::size_t>(geometry.bags()) * pattern.bag_size;
  std::vector<std::int32_t> indices(pattern.batches * positions);
  std::int64_t uniform_bags = 0;
  for (std::size_t start = 0; start < indices.size(); start += positions) {
    const std::span batch = std::span(indices).subspan(start, positions);
    for (std::size_t at = 0; at < positions; at += pattern.bag_size) {
      const std::span bag = batch.subspan(at, pattern.bag_size);
      heartbeat();
      if (zipf && fill_bag(bag, *zipf, position, taken)) continue;
      ++uniform_bags;
      for (std::int32_t& index : bag)
        index = static_cast<std::int32_t>(random.at(position++) % geometry.rows);
    }
  }
  // The first batch follows the last, so values go round the ring: twice, with the same choices.
  const auto batch_at = [&](int turn) {
    return std::span(indices).subspan(turn % pattern.batches * positions, positions);
  };
  for (int turn = 1; turn < 2 * pattern.batches; ++turn) {
    Random chooser(random.at(turn % pattern.batches));
    reuse_positions(batch_at(turn - 1), batch_at(turn), pattern.reuse, chooser);
    heartbeat();
  }
  Traffic traffic = Traffic::in_equal_bags(std::move(indices), geometry.bags(), pattern.bag_size);
  if (zipf)
    traffic.share_not_zipf = static_cast<double>(uniform_bags) / geometry.bags() / pattern.batches;
  return traffic;
}

void add_weights(Traffic& traffic) {
  if (!traffic.weights.empty()) return;
  Random random(kDataSeed + 2);
  traffic.weights.resize(traffic.indices.size());
  for (float& weight : traffic.weights) weight = static_cast<float>(random.uniform(-1, 1));
}

}  // namespace gpubench::cache_lookup
