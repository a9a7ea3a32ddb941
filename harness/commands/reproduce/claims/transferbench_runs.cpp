// What each figure of TransferBench claims, and how to measure it again.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "commands/reproduce/claims/transferbench.h"
#include "core/text.h"
#include "core/units.h"

namespace gpubench::claims {
namespace {

// Makes the claims of one table.
class TransferClaims {
 public:
  TransferClaims(const TransferRun& run, TransferTable table)
      : run_(run), table_(std::move(table)) {
    // The tables of a run differ only in their direction.
    for (const TransferTable* other : {&run.tables.front(), &run.tables.back()}) {
      if (table_.columns.empty()) table_.columns = other->columns;
      if (!table_.remote_read) table_.remote_read = other->remote_read;
      if (!table_.dma) table_.dma = other->dma;
    }
    table_.matrix.width = table_.columns.size();
    choose_method();
    timing_ = describe_transfers(run_, bytes_, common_);
  }

  void add_claims(Collector& out) const {
    const bool bidirectional = table_.bidirectional.value_or(false);
    const char* title = bidirectional ? "bidirectional" : "unidirectional";
    const std::string name = table_.bidirectional ? title : "unnamed_table";
    const std::vector<Cell> cells = cells_of(table_.matrix, name, out);
    constexpr auto kParts = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"->", "_outgoing"}, {"<-", "_incoming"}, {"<->", "_total"}});
    for (const auto& [arrow, suffix] : kParts) {
      out.start_table(name + std::string(bidirectional ? suffix : ""));
      for (const Cell& cell : cells) {
        const std::vector<std::string> label = words_of(cell.row->label);
        const std::string_view unmarked = bidirectional ? "<->" : "->";
        if ((label.size() > 2 ? label[2] : unmarked) != arrow) continue;
        const std::optional<Endpoint> row = place_from(label[0], label[1]);
        Claim claim = cell.column && row ? claim_at(*row, table_.columns[*cell.column], arrow)
                                         : unplaced_claim(cell);
        claim.line = cell.row->line;
        out.add(std::move(claim), cell.figure, gigabytes_per_second());
      }
    }
    const auto& rows = table_.matrix.rows;
    const bool three_each = bidirectional && !rows.empty() && words_of(rows[0].label).size() > 2;
    if (rows.size() < std::max<std::size_t>(table_.columns.size() * (three_each ? 3 : 1), 1)) {
      out.notice(table_.line, "{} is cut short: it has {}", name, counted(rows.size(), "row"));
    }
  }

 private:
  void choose_method() {
    const auto flag = [&](std::optional<bool> shown, std::initializer_list<const char*> names,
                          const char* assumption) {
      for (const char* name : names) {
        if (const auto value = run_.number(name); value && !shown) shown = *value != 0;
      }
      if (!shown) common_.assumed.emplace_back(assumption);
      return shown.value_or(false);
    };
    remote_read_ = flag(table_.remote_read, {"USE_REMOTE_READ"},
                        "that the sender makes each copy, the tool's default");
    dma_ =
        flag(table_.dma, {"USE_GPU_DMA", "USE_HIP_CALL"}, "copies by a kernel, the tool's default");
    bytes_ = table_.bytes ? *table_.bytes : assume_transfer_size(run_, common_);
    if (!table_.bidirectional)
      common_.why_not_rerun = "the title that says whether it is bidirectional is cut off";
  }

  [[nodiscard]] Claim claim_at(const Endpoint& row, const Endpoint& column,
                               std::string_view arrow) const {
    Claim claim = common_;
    claim.cell = {row.name(), column.name()};
    Copy copy{.from = row,
              .to = column,
              .bytes = bytes_,
              .engine = dma_ ? Engine::copy : Engine::kernel,
              .traffic = table_.bidirectional == true ? Traffic::against_reverse : Traffic::one_way,
              .receiver_reads = remote_read_};
    if (arrow == "<-") copy = copy.reversed();
    claim.label =
        arrow == "<->" ? fmt::format("{} and {}", row.name(), column.name()) : copy.label();
    add_recipe(copy, claim);
    if (arrow == "<->") add_recipe(copy.reversed(), claim);
    if (!row.is_gpu && !column.is_gpu) {
      claim.differences.emplace_back("the CPU's copy loop is gpubench's");
      if (!threads()) claim.assumed.emplace_back("4 threads, the tool's default");
      return claim;
    }
    if (!dma_) {
      const auto units = run_.number("NUM_GPU_SE");
      claim.differences.push_back(fmt::format(
          "the copy kernel is gpubench's{}",
          units ? fmt::format(", on every compute unit where the tool used {}", *units) : ""));
    }
    if (copy.traffic != Traffic::one_way && row.is_gpu != column.is_gpu) {
      claim.differences.emplace_back(
          "the opposite copy was made by CPU threads, and in the rerun by the GPU");
    }
    return claim;
  }

  [[nodiscard]] std::optional<std::int64_t> threads() const {
    constexpr std::int64_t kMostThreads = 1024;
    auto count = run_.number("NUM_CPU_SE", kMostThreads);
    if (!count) count = run_.number("NUM_CPU_PER_TRANSFER", kMostThreads);
    return count == 0 ? std::nullopt : count;
  }

  void add_recipe(const Copy& copy, Claim& claim) const {
    const bool on_cpu = !(remote_read_ ? copy.to : copy.from).is_gpu;
    if (copy.from == copy.to && copy.traffic != Traffic::one_way) {
      claim.why_not_rerun = "the tool has no two-way copy within a device";
    } else if (on_cpu && copy.from != copy.to) {
      claim.why_not_rerun = copy.from.is_gpu || copy.to.is_gpu
                                ? "CPU threads made the copy through a GPU's mapped memory, which "
                                  "gpubench does not do"
                                : "gpubench does not copy between NUMA nodes";
    }
    Timing timing = timing_;
    if (on_cpu || run_.number("USE_HIP_EVENTS") == 0) timing.timer = "host";
    Recipe& recipe = claim.recipes.emplace_back(copy.recipe(timing));
    if (on_cpu) recipe.params["threads"] = std::to_string(threads().value_or(4));
    if (const auto offset = run_.number("BYTE_OFFSET").value_or(0); offset > 0) {
      recipe.params["src_offset"] = recipe.params["dst_offset"] = std::to_string(offset);
    }
  }

  const TransferRun& run_;
  TransferTable table_;
  bool remote_read_ = false;
  bool dma_ = false;
  std::int64_t bytes_ = 0;
  Timing timing_;
  Claim common_;
};

}  // namespace

std::int64_t assume_transfer_size(const TransferRun& run, Claim& claim) {
  const bool recent = run.version >= 59;
  const std::int64_t bytes = (recent ? 256 : 64) * kMebibyte;
  claim.assumed.push_back(fmt::format("{} each way, the default {} version 1.59",
                                      exact_bytes(bytes), recent ? "from" : "before"));
  return bytes;
}

Timing describe_transfers(const TransferRun& run, std::int64_t bytes, Claim& claim) {
  if (run.number("USE_FINE_GRAIN") > 0 || run.number("CPU_MEM_TYPE") > 0 ||
      run.number("GPU_MEM_TYPE") > 0 || run.number("MEM_TYPE") > 0) {
    claim.differences.emplace_back(kUnusualMemory);
  }
  const auto iterations = run.number("NUM_ITERATIONS");
  const auto warmups = run.number("NUM_WARMUPS");
  Timing timing{.warmup = warmups.value_or(3),
                .samples = iterations > 0 ? iterations.value_or(0) : 10,
                .launches_per_sample =
                    std::max<std::int64_t>(run.number("NUM_SUBITERATIONS").value_or(1), 1)};
  if (!run.settings.contains("NUM_ITERATIONS")) {
    claim.assumed.emplace_back("10 iterations, the tool's default");
  } else if (!(iterations > 0)) {
    claim.differences.emplace_back("the tool ran for a set time, and the rerun takes 10 samples");
  }
  if (!warmups) claim.assumed.emplace_back("3 copies to warm up, the tool's default");
  claim.method = fmt::format("mean of {} copies of {}", timing.samples * timing.launches_per_sample,
                             size_phrase(bytes));
  return timing;
}

void add_claims(const TransferRun& run, const TransferTable& table, Collector& out) {
  TransferClaims(run, table).add_claims(out);
}

}  // namespace gpubench::claims
