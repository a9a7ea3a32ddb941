// What each figure of nccl-tests claims, and how to measure it again.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "commands/reproduce/claims/nccl_tests.h"
#include "commands/reproduce/claims/recipes.h"
#include "core/units.h"

namespace gpubench::claims::nccl {
namespace {

struct ElementType {
  std::string_view name;
  int bytes = 0;
  std::string_view dtype;  // Empty if the workload lacks it.
};

ElementType element_type(std::string_view name) {
  constexpr auto kTypes = std::to_array<ElementType>({
      {"int8", 1, "int8"},
      {"char", 1, "int8"},
      {"uint8", 1, "uint8"},
      {"int32", 4, "int32"},
      {"int", 4, "int32"},
      {"uint32", 4, "uint32"},
      {"int64", 8, "int64"},
      {"uint64", 8, "uint64"},
      {"half", 2, "fp16"},
      {"float", 4, "fp32"},
      {"double", 8, "fp64"},
      {"bfloat16", 2, "bf16"},
      {"f8e4m3", 1, ""},
      {"f8e5m2", 1, ""},
      {"fp8_e4m3", 1, ""},
      {"fp8_e5m2", 1, ""},
  });
  const auto* found = std::ranges::find(kTypes, name, &ElementType::name);
  return found == kTypes.end() ? ElementType{} : *found;
}

// Why the run is not of one node's GPUs, or may not be. Empty if it is.
std::string doubt_of_place(const Run& run, const Identity& identity) {
  std::set<std::string> hosts;
  std::set<std::string> places;
  std::set<std::string> groups;
  std::int64_t listed = 0;
  for (const Rank& rank : run.ranks) {
    hosts.insert(rank.host);
    places.insert(rank.place);
    groups.insert(rank.group);
    listed = std::max(listed, rank.number + run.gpus_per_entry);
  }
  if (const std::int64_t nodes = run.nodes.value_or(std::ssize(hosts)); nodes > 1) {
    return fmt::format("it is of {}{} nodes, and gpubench measures within one",
                       !run.nodes && identity.ranks > listed ? "at least " : "", nodes);
  }
  // A launcher that shows each rank only its own GPU makes them all device 0, and old versions
  // print too little of the address to tell them apart.
  constexpr std::size_t kMostInNode = 8;
  const bool masked = places.size() == 1 && places.begin()->ends_with("[0x00]") &&
                      run.ranks.size() <= kMostInNode && !hosts.contains("localhost");
  if (places.size() < run.ranks.size() && !masked)
    return "two of its ranks name the same GPU, so it may be of several nodes with one name";
  if (groups.size() > 1) return "its ranks were split into groups that ran at once";
  if (!identity.doubt.empty() || !identity.has_workload) return "";
  if (!identity.ranks)
    return "its list of ranks is cut off, and its figures do not give their number";
  if (*identity.ranks == 1) return "it has one rank, which sends nothing";
  if (run.nodes == 1 || identity.ranks == listed || identity.ranks == run.gpus_per_process)
    return "";
  return fmt::format("the list of its {} ranks is cut off, so it may be of several nodes",
                     *identity.ranks);
}

class CollectiveClaims {
 public:
  explicit CollectiveClaims(Run run) : run_(std::move(run)) {
    if (run_.commands.size() == 1) read_command(run_.commands.front());
    identity_ = identify(run_);
    common_.bytes_convention = "bus";
    if (!run_.ranks.empty()) common_.device = run_.ranks.front().model;
    const bool amd = run_.is_rccl || contains(common_.device, "AMD");
    if (amd || !run_.version.empty() || !common_.device.empty())
      common_.conditions.library = joined({amd ? "RCCL" : "NCCL", run_.version}, " ");
    rule_out(common_, doubt_of_place(run_, identity_));
    rule_out(common_, identity_.doubt);
    if (!identity_.has_workload) rule_out(common_, "gpubench has no " + printable(identity_.name));
    if (identity_.inferred) {
      common_.assumed.push_back(
          fmt::format("{}, the only collective that fits the columns and rates", identity_.name));
    }
    choose_timing();
    note_differences();
  }

  // A rate of under three digits says less than the time does.
  void add_table(bool in_place, bool by_time, Collector& out) const {
    out.start_table(
        fmt::format("{}{}{}", identity_.name, in_place ? "_in_place" : "", by_time ? "_time" : ""));
    const Unit time_unit =
        run_.in_milliseconds ? Unit{"ms", 1e-3, &metrics::kLaunchTime} : microseconds();
    for (const Row& row : run_.rows) {
      const std::optional<Side>& side = in_place ? row.in_place : row.out_of_place;
      if (!side || row.bytes == 0) continue;
      const bool is_coarse = side->bus_rate.value < 200 * side->bus_rate.rounding;
      if (by_time != (is_coarse && !run_.times_queueing)) continue;
      out.add(claim_at(row, *side, in_place), by_time ? side->time : side->bus_rate,
              by_time ? time_unit : gigabytes_per_second());
    }
  }

  void add_all(Collector& out) const {
    // Its halves would overwrite each other, so the tool does not check them either.
    const bool has_in_place = identity_.name != "all_to_all";
    if (!has_in_place && run_.rows.front().in_place) {
      out.notice(run_.rows.front().line,
                 "all-to-all is not defined in place, so those columns are no claims");
    }
    for (const bool by_time : {false, true}) {
      add_table(false, by_time, out);
      if (has_in_place) add_table(true, by_time, out);
    }
  }

 private:
  void read_command(const Command& command) {
    if (!run_.iterations) run_.iterations = command.count({"-n", "--iters"}, kMostRepeats);
    if (!run_.warmups) run_.warmups = command.count({"-w", "--warmup_iters"}, kMostRepeats);
    if (!run_.gpus_per_process) {
      run_.gpus_per_process = command.count({"-g", "--ngpus"}, kMostRanks).value_or(1) *
                              command.count({"-t", "--nthreads"}, kMostRanks).value_or(1);
    }
    const std::int64_t started = command.processes(kMostRanks).value_or(1) * *run_.gpus_per_process;
    if (started > *run_.gpus_per_process && started > std::ssize(run_.ranks) * run_.gpus_per_entry)
      run_.may_have_more_ranks = true;
    for (const std::string_view name : kSettings) {
      if (std::string value = command.variable(name); !value.empty())
        run_.environment[std::string(name)] = std::move(value);
    }
    if (command.count({"-R", "--local_register"}, kMostRepeats))
      common_.differences.emplace_back("the tool registered its buffers, and the rerun does not");
  }

  void choose_timing() {
    const std::int64_t launches =
        std::max<std::int64_t>(run_.iterations.value_or(20), 1) * run_.aggregated;
    if (!run_.iterations) common_.assumed.emplace_back("20 iterations, the tool's default");
    if (!run_.warmups)
      common_.assumed.emplace_back("5 iterations to warm up, the tool's old default");
    // The tool runs each size once more before it starts the clock.
    timing_ = {.timer = "host", .warmup = run_.warmups.value_or(5) + 1};
    (run_.blocking ? timing_.samples : timing_.launches_per_sample) = launches;
    common_.method =
        fmt::format("mean of {}, by the host's clock{}", launches,
                    identity_.ranks ? fmt::format(", over {} GPUs", *identity_.ranks) : "");
  }

  void note_differences() {
    std::vector<std::string>& differences = common_.differences;
    if (run_.gpus_per_process && run_.gpus_per_process < identity_.ranks) {
      differences.emplace_back(
          "the tool had several processes, and the rerun has one, which costs small sizes more");
    }
    if (run_.graph) differences.emplace_back("the tool launched graphs, and the rerun does not");
    if (run_.aggregated > 1)
      differences.emplace_back("the tool grouped its operations, and the rerun does not");
    for (const auto& [name, value] : run_.environment) {
      if (std::ranges::count(kSettings, name) == 0) continue;
      differences.push_back(
          fmt::format("the tool ran with {}={}, and the rerun has this shell's setting", name,
                      printable(value)));
    }
  }

  [[nodiscard]] Claim claim_at(const Row& row, const Side& side, bool in_place) const {
    Claim claim = common_;
    claim.line = row.line;
    const bool sums = row.reduction.empty() || row.reduction == "sum" || row.reduction == "none";
    claim.label = joined({exact_bytes(row.bytes), row.type == "float" ? "" : printable(row.type),
                          sums ? "" : printable(row.reduction)},
                         " ");
    const std::string dtype(element_type(row.type).dtype);
    if (dtype.empty()) rule_out(claim, "gpubench has no collective of " + in_quotes(row.type));
    if (!sums) rule_out(claim, "gpubench reduces only by summing");
    if (!is_consistent(run_, identity_, row, side))
      rule_out(claim, "its size, time and rate do not fit each other");
    if (run_.counts_wrong && figure_from(side.wrong).value_or(Figure{}).value > 0)
      rule_out(claim, "the tool found its own results wrong");
    if (index_from(row.root) > 0) claim.differences.emplace_back("the rerun's root is rank 0");
    claim.recipes = {{.workload = "collective",
                      .params = {{"op", identity_.name},
                                 {"bytes", exact_bytes(row.bytes)},
                                 {"dtype", dtype},
                                 {"in_place", in_place ? "true" : "false"},
                                 {"ranks", std::to_string(identity_.ranks.value_or(0))}},
                      .measure = timing_.measure()}};
    return claim;
  }

  // Those that matter within a node.
  static constexpr auto kSettings =
      names("NCCL_ALGO", "NCCL_PROTO", "NCCL_NVLS_ENABLE", "NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL",
            "NCCL_SHM_DISABLE", "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS", "NCCL_BUFFSIZE");

  Run run_;
  Identity identity_;
  Timing timing_;
  Claim common_;
};

}  // namespace

int bytes_of_type(std::string_view type) { return element_type(type).bytes; }

std::string version_from_code(std::string_view code) {
  const int number = leading_number(code, 0);
  if (number <= 0) return "";
  const int major = number < 10'000 ? 1000 : 10'000;  // It gained a digit in 2.9.
  return fmt::format("{}.{}.{}", number / major, number % major / 100, number % 100);
}

void notice_average(int line, std::string_view rate, Collector& out) {
  out.saw_tool();
  out.notice(line, "the average of {} GB/s is over all sizes, so it is no peak and no claim",
             printable(rate));
}

void add_claims(const Run& run, Collector& out) {
  if (!run.rows.empty()) CollectiveClaims(run).add_all(out);
}

}  // namespace gpubench::claims::nccl
