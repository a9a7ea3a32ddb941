// Reads the matrices of p2pBandwidthLatencyTest, from NVIDIA's CUDA samples.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/matrix.h"
#include "commands/reproduce/claims/readers.h"
#include "commands/reproduce/claims/recipes.h"

namespace gpubench::claims {
namespace {

struct P2pTable {
  std::string kind;  // "unidirectional", "bidirectional", "latency" or "connectivity".
  bool enabled = false;
  bool reads = false;
  int line = 0;
  Matrix matrix;

  [[nodiscard]] std::string name() const {
    return fmt::format("{}_{}{}", kind, enabled ? "enabled" : "disabled", reads ? "_reads" : "");
  }
};

class P2pTestReader {
 public:
  explicit P2pTestReader(Collector& out) : out_(out), commands_({"p2pBandwidthLatencyTest"}, out) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      const bool foreign = line.is_foreign_to(Tool::p2p_test);
      if (!foreign && (read_devices(line) || read_title(line) || read_matrix(line))) continue;
      if (foreign || commands_.read(line)) end_run();
    }
    end_run();
  }

 private:
  bool read_devices(const Line& line) {
    static const Pattern device(R"(Device: (\d+), (.+), pciBusID)");
    static const Pattern no_access(R"(Device=(\d+) CANNOT Access Peer Device=(\d+))");
    if (line.text.starts_with("[P2P (Peer-to-Peer)")) {
      end_run();
      commands_.candidates();
      out_.saw_tool();
    } else if (const auto named = device.match(line.text)) {
      devices_[named[1]] = named[2];
    } else if (const auto pair = no_access.match(line.text)) {
      apart_.emplace(pair[1], pair[2]);
    } else {
      return false;
    }
    return true;
  }

  bool read_title(const Line& line) {
    static const Pattern title(
        R"((?:(Unidirectional|Bidirectional) )?P2P=(En|Dis)abled (Bandwidth|Latency) (\(P2P Reads\))?.*\((?:GB/s|us)\))");
    if (line.tool != Tool::p2p_test) return false;
    P2pTable table{.kind = "connectivity", .line = line.number};
    const auto parts = title.match(line.text);
    if (parts && parts[1].empty() == (parts[3] == "Latency")) {
      table.kind = to_lower(parts[1].empty() ? parts[3] : parts[1]);
      table.enabled = parts[2] == "En";
      table.reads = !parts[4].empty();
    } else if (line.text != "P2P Connectivity Matrix") {
      end_table();
      return true;
    }
    mixed_ = mixed_ || (table_ && table_->matrix.rows.empty());
    if (table_) table_->matrix.closed = true;
    end_table();
    out_.saw_tool();
    if (!command_) command_ = commands_.take();
    table_ = std::move(table);
    return true;
  }

  bool read_matrix(const Line& line) {
    constexpr int kPlaces = 2;
    if (!table_) return false;
    Matrix& matrix = table_->matrix;
    const std::vector<std::string> words = words_of(line.text);
    const std::span<const std::string> rest = std::span(words).subspan(1);
    if (words[0] == "D\\D" || words[0] == "GPU" || words[0] == "CPU") {
      std::vector<int> header = header_from(rest);
      if (header.empty()) return false;
      if (words[0] == "CPU" && !std::exchange(noted_cpu_, true)) {
        out_.notice(line.number, "a CPU matrix has the time to queue a copy, which is no claim");
      }
      if (words[0] == "CPU" || !matrix.rows.empty()) {
        matrix.closed = true;
        end_table();
      } else {
        matrix.number_columns(std::move(header));
      }
      return true;
    }
    if (!index_from(words[0])) return false;
    auto row = row_from(words[0], line.number, rest, table_->kind == "connectivity" ? 0 : kPlaces);
    if (!row) return false;
    if (matrix.has_row(row->label)) {
      out_.notice(line.number, "this row repeats one above, so it has no title and is not read");
      end_table();
    } else {
      matrix.rows.push_back(std::move(*row));
    }
    return true;
  }

  [[nodiscard]] Claim common_claim(const P2pTable& table, Copy& copy, Timing& timing) const {
    constexpr std::int64_t kElementBytes = 4;
    const Command command = command_.value_or(Command());
    const bool latency = table.kind == "latency";
    const auto elements = command.count({"--numElems", "-numElems"}, kMostBufferBytes / 4);
    Claim claim;
    copy.bytes = kElementBytes * (latency ? 4 : elements.value_or(40'000'000));
    if (!latency && !elements) {
      claim.assumed.emplace_back("copies of 160MB, the tool's default since 2020; it was 40MB");
    }
    if (!command.is_known()) claim.assumed.emplace_back("the copy engine, the tool's default");
    if (command.has({"--sm_copy", "-sm_copy"})) copy.engine = Engine::kernel;
    copy.receiver_reads = table.reads;
    if (table.kind == "bidirectional") copy.traffic = Traffic::both_ways;
    timing = {.warmup = 1, .launches_per_sample = latency ? 100 : 5};
    claim.method =
        fmt::format("mean of {} copies of {}", timing.launches_per_sample, size_phrase(copy.bytes));
    return claim;
  }

  [[nodiscard]] Claim claim_at(const P2pTable& table, const Cell& cell, int column) const {
    Copy copy;
    Timing timing;
    Claim claim = common_claim(table, copy, timing);
    copy.from = Endpoint::gpu(index_from(cell.row->label));
    copy.to = Endpoint::gpu(column);
    claim.cell = {copy.from.name(), copy.to.name()};
    claim.line = cell.row->line;
    if (const auto model = devices_.find(cell.row->label); model != devices_.end())
      claim.device = model->second;
    if (table.reads) copy = copy.reversed();
    if (copy.from == copy.to) {
      copy.engine = Engine::copy;
      copy.counts_twice = true;
      if (copy.traffic != Traffic::one_way)
        rule_out(claim, "gpubench has no two-way copy within a GPU");
    } else if (!table.enabled) {
      rule_out(claim, "peer access was disabled, and gpubench copies only with it");
    } else if (apart_.contains({cell.row->label, std::to_string(column)})) {
      rule_out(claim, "the two GPUs had no peer access, so the copy went through the host");
    }
    if (copy.engine == Engine::kernel)
      claim.differences.emplace_back("the copy kernel is gpubench's");
    claim.label = copy.label();
    claim.bytes_convention = copy.convention();
    claim.recipes = {copy.recipe(timing)};
    return claim;
  }

  void add_claims(const P2pTable& table) {
    const Unit unit = table.kind == "latency" ? microseconds() : gigabytes_per_second();
    out_.start_table(table.name());
    for (const Cell& cell : cells_of(table.matrix, table.name(), out_)) {
      out_.add(cell.column ? claim_at(table, cell, static_cast<int>(*cell.column))
                           : unplaced_claim(cell),
               cell.figure, unit);
    }
    if (table.matrix.rows.size() < std::max<std::size_t>(table.matrix.width, 1)) {
      out_.notice(table.line, "{} is cut short: it has {}", table.name(),
                  counted(table.matrix.rows.size(), "row"));
    }
  }

  void end_table() {
    const std::optional<P2pTable> table = std::exchange(table_, std::nullopt);
    if (!table) return;
    if (table->kind != "connectivity") {
      mixed_ && !table->matrix.rows.empty() ? out_.notice_mixed(table->line) : add_claims(*table);
      return;
    }
    for (const Cell& cell : cells_of(table->matrix, table->kind, out_)) {
      if (cell.column && cell.figure.value == 0)
        apart_.emplace(cell.row->label, std::to_string(*cell.column));
    }
  }

  void end_run() {
    end_table();
    commands_.end_run();
    command_.reset();
    devices_.clear();
    apart_.clear();
    mixed_ = false;
  }

  Collector& out_;
  CommandLines commands_;
  std::optional<Command> command_;
  std::map<std::string, std::string> devices_;
  std::set<std::pair<std::string, std::string>> apart_;  // Pairs without peer access.
  std::optional<P2pTable> table_;
  bool mixed_ = false;
  bool noted_cpu_ = false;
};

}  // namespace

void read_p2p_test(std::span<const Line> lines, Collector& out) { P2pTestReader(out).read(lines); }

}  // namespace gpubench::claims
