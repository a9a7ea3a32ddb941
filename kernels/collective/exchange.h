// What each rank sends and receives in one collective, counted as nccl-tests counts.
#pragma once

#include <cstdint>
#include <vector>

#include "core/dtype.h"
#include "kernels/collective/args.h"
#include "model/params.h"

namespace gpubench::collective {

enum class Op : std::uint8_t { all_reduce, all_gather, reduce_scatter, broadcast, all_to_all };

inline constexpr int kMostRanks = 64;

struct Exchange {
  Op op;
  Dtype dtype;
  bool is_in_place;
  std::vector<int> gpus;  // By rank.
  std::int64_t count;     // Elements in the larger of a rank's two buffers.

  // Of resolved parameters.
  static Exchange from(const Params& params);

  [[nodiscard]] int ranks() const { return static_cast<int>(gpus.size()); }
  [[nodiscard]] bool adds() const { return op == Op::all_reduce || op == Op::reduce_scatter; }
  // Whether the elements are divided among the ranks.
  [[nodiscard]] bool has_parts() const { return op != Op::all_reduce && op != Op::broadcast; }
  [[nodiscard]] std::int64_t part() const { return has_parts() ? count / ranks() : count; }
  [[nodiscard]] std::int64_t sent() const { return op == Op::all_gather ? part() : count; }
  [[nodiscard]] std::int64_t received() const { return op == Op::reduce_scatter ? part() : count; }
  [[nodiscard]] std::size_t bytes(std::int64_t elements) const { return elements * size_of(dtype); }
  // The bus bandwidth over the algorithm's.
  [[nodiscard]] double bus_factor() const;

  [[nodiscard]] Sums input_of(int rank) const;
  // One after another, they are all that the rank receives.
  [[nodiscard]] std::vector<Sums> output_of(int rank) const;
};

}  // namespace gpubench::collective

namespace gpubench {

template <>
inline constexpr auto kEnumNames<collective::Op> =
    names("all_reduce", "all_gather", "reduce_scatter", "broadcast", "all_to_all");

}  // namespace gpubench
