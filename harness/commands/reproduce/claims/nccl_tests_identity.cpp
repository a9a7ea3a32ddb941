// Before 2025, nccl-tests did not print which collective it ran. Its columns, and the ratio of its
// two rates, rule out all but one or two. They also show a list of ranks that is cut short.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "commands/reproduce/claims/nccl_tests.h"

namespace gpubench::claims::nccl {
namespace {

// What bus bandwidth is, as a multiple of size over time.
enum class Factor : std::uint8_t { one, others, twice_others };

struct Collective {
  std::string_view name;
  Factor factor = Factor::one;
  bool reduces = false;
  bool has_root = false;
  bool has_workload = false;
  bool checks_in_place = true;

  [[nodiscard]] double bus_factor(std::int64_t ranks) const {
    const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
    if (factor == Factor::one) return 1;
    return factor == Factor::others ? others : 2 * others;
  }
  // Its count is of one rank's part.
  [[nodiscard]] bool splits() const { return factor == Factor::others; }
};

constexpr auto kCollectives = std::to_array<Collective>({
    {.name = "all_reduce", .factor = Factor::twice_others, .reduces = true, .has_workload = true},
    {.name = "reduce_scatter", .factor = Factor::others, .reduces = true, .has_workload = true},
    {.name = "all_gather", .factor = Factor::others, .has_workload = true},
    {.name = "all_to_all",
     .factor = Factor::others,
     .has_workload = true,
     .checks_in_place = false},
    {.name = "broadcast", .has_root = true, .has_workload = true},
    {.name = "reduce", .reduces = true, .has_root = true},
    {.name = "gather", .factor = Factor::others, .has_root = true},
    {.name = "scatter", .factor = Factor::others, .has_root = true},
    {.name = "sendrecv", .reduces = true, .checks_in_place = false},
    {.name = "hypercube", .factor = Factor::others},
});

// "build/all_reduce_perf_mpi" and "AllReduce" are both "allreduce".
std::string bare_name(std::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  std::string name = to_lower(program.substr(0, program.find("_perf")));
  std::erase(name, '_');
  return name;
}

const Side& first_side(const Row& row) {
  static const Side kNone;
  if (row.out_of_place) return *row.out_of_place;
  return row.in_place ? *row.in_place : kNone;
}

bool has_its_columns(const Collective& kind, const Run& run, const Row& row) {
  const bool reduces = !row.reduction.empty() && row.reduction != "none";
  const bool is_old_sendrecv = kind.name == "sendrecv" && row.reduction.empty();
  if (reduces != kind.reduces && !is_old_sendrecv) return false;
  if (kind.has_root != (!row.root.empty() && row.root != "-1")) return false;
  // Old versions gave all-to-all alone a column that they left blank.
  if (run.has_reduction_column && row.reduction.empty()) return kind.name == "all_to_all";
  if (run.has_header && !run.has_reduction_column && kind.name == "all_to_all") return false;
  const Side& side = first_side(row);
  if (kind.name == "hypercube" && side.algorithm_rate.text != side.bus_rate.text) return false;
  if (!row.out_of_place || !row.in_place || !figure_from(row.out_of_place->wrong)) return true;
  const std::string& wrong = row.in_place->wrong;
  return wrong == "N/A" ? !kind.checks_in_place : kind.checks_in_place || !figure_from(wrong);
}

bool has_its_rate(const Collective& kind, std::int64_t ranks, const Run& run, const Row& row,
                  const Side& side) {
  const std::int64_t element = bytes_of_type(row.type);
  if (row.count && element > 0 &&
      static_cast<double>(*row.count * element) * static_cast<double>(kind.splits() ? ranks : 1) !=
          static_cast<double>(row.bytes)) {
    return false;
  }
  const double factor = kind.bus_factor(ranks);
  const Bounds bus = Bounds::of(side.bus_rate, 1e9);
  if (run.times_queueing) {
    const Bounds algorithm = Bounds::of(side.algorithm_rate, 1e9 * factor);
    return algorithm.least <= bus.most && bus.least <= algorithm.most;
  }
  return bus.times(Bounds::of(side.time, run.in_milliseconds ? 1e-3 : 1e-6))
      .holds(factor * static_cast<double>(row.bytes));
}

std::optional<std::int64_t> listed_ranks(const Run& run) {
  if (run.ranks.empty()) return std::nullopt;
  const std::int64_t last = std::ranges::max(run.ranks, {}, &Rank::number).number;
  return last + run.gpus_per_entry;
}

// The first two numbers of ranks that would give the row, or only the one that the run lists.
std::vector<std::int64_t> fitting_ranks(const Collective& kind, const Run& run, const Row& row) {
  const auto fits = [&](std::int64_t ranks) {
    return has_its_rate(kind, ranks, run, row, first_side(row));
  };
  const std::optional<std::int64_t> listed = listed_ranks(run);
  // A process has the same number of GPUs as every other.
  const std::int64_t step = std::max<std::int64_t>(run.gpus_per_process.value_or(1), 1);
  if (listed && !run.may_have_more_ranks && *listed % step == 0 && fits(*listed)) return {*listed};
  constexpr std::int64_t kMostTried = 4096;
  std::vector<std::int64_t> found;
  for (std::int64_t ranks = step; ranks <= kMostTried && found.size() < 2; ranks += step) {
    if (ranks >= listed.value_or(1) && fits(ranks)) found.push_back(ranks);
  }
  return found;
}

Identity identity_as(const Collective& kind, const Run& run, const Row& row) {
  Identity identity{.name = std::string(kind.name), .has_workload = kind.has_workload};
  const std::vector<std::int64_t> ranks = fitting_ranks(kind, run, row);
  if (ranks.size() == 1) identity.ranks = ranks.front();
  if (ranks.empty()) identity.doubt = "its sizes, times and rates do not fit " + identity.name;
  return identity;
}

}  // namespace

Identity identify(const Run& run) {
  // The fastest row has the most digits.
  const Row& row = *std::ranges::max_element(run.rows, {}, [](const Row& each) {
    return std::pair(first_side(each).bus_rate.value, each.bytes);
  });
  const auto is_called = [](const Collective& kind, std::string_view program) {
    return bare_name(kind.name) == bare_name(program);
  };
  if (!run.name.empty()) {
    for (const Collective& kind : kCollectives) {
      if (is_called(kind, run.name)) return identity_as(kind, run, row);
    }
    return {.name = bare_name(run.name)};
  }
  std::vector<const Collective*> fitting;
  std::vector<const Collective*> commanded;
  for (const Collective& kind : kCollectives) {
    if (!has_its_columns(kind, run, row) || fitting_ranks(kind, run, row).empty()) continue;
    fitting.push_back(&kind);
    const auto runs_it = [&](const Command& each) { return is_called(kind, each.program()); };
    if (std::ranges::any_of(run.commands, runs_it)) commanded.push_back(&kind);
  }
  if (commanded.size() == 1) return identity_as(*commanded.front(), run, row);
  if (fitting.empty())
    return {.name = "collective", .doubt = "its sizes, times and rates fit no collective"};
  if (fitting.size() > 1) {
    return {.name = "collective",
            .doubt = fmt::format("it may be {} or {}; paste the command above it", fitting[0]->name,
                                 fitting[1]->name)};
  }
  Identity identity = identity_as(*fitting.front(), run, row);
  identity.inferred = true;
  if (run.commands.size() == 1) {
    identity.doubt = fmt::format("its command is {}, but its figures are those of {}",
                                 in_quotes(run.commands.front().program()), identity.name);
  }
  return identity;
}

bool is_consistent(const Run& run, const Identity& identity, const Row& row, const Side& side) {
  const auto* kind = std::ranges::find(kCollectives, identity.name, &Collective::name);
  return kind != kCollectives.end() && identity.ranks &&
         has_its_rate(*kind, *identity.ranks, run, row, side);
}

}  // namespace gpubench::claims::nccl
