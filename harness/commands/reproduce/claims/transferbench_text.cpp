// Reads TransferBench's settings, and the text and CSV of its p2p preset.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/readers.h"
#include "commands/reproduce/claims/transferbench.h"
#include "core/text.h"

namespace gpubench::claims {
namespace {

constexpr int kTransferDecimals = 2;

// Versions 1.11 to 1.25 do not print their size.
std::optional<std::int64_t> size_in(const Command& command) {
  static const Pattern size(R"((\d{1,13})([kmg]?)$)");
  const std::vector<std::string>& words = command.arguments();
  const auto parts = words.size() > 1 ? size.match(to_lower(words[1])) : Captures();
  if (!parts) return std::nullopt;
  const std::string& unit = parts[2];
  const std::size_t shift = unit.empty() ? 0 : 10 * (1 + std::string_view("kmg").find(unit));
  const auto count = whole_number(parts[1], kMostBufferBytes >> shift).value_or(0);
  return count > 0 ? std::optional(count << shift) : std::nullopt;
}

class TransferBenchReader {
 public:
  explicit TransferBenchReader(Collector& out)
      : out_(out), commands_({"TransferBench", "TransferBenchCuda"}, out, {"p2p", "g2g"}) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      if (line.is_foreign_to(Tool::transferbench)) {
        end_run();
      } else if (!read_setting(line) && !read_other_presets(line) && !read_heading(line) &&
                 !read_averages(line) && !read_csv(line)) {
        read_row(line);
        if (commands_.read(line) && has_figures()) end_run();
      }
    }
    end_run();
  }

 private:
  bool read_setting(const Line& line) {
    static const Pattern banner(R"(.*TransferBench v(\d+\.(\d+)(?:\.\d+)?))");
    static const Pattern setting(R"(([A-Z]+(?:_[A-Z0-9]+)+)(?: ?= | ?, ?)(-?\d+) ?[:,])");
    static const Pattern size(
        R"((?:Bytes Per Direction[ ,]|Performing copies in each direction of )(\d+))");
    static const Pattern threads(R"(Using (\d+) threads per NUMA node)");
    const bool may_be_setting =
        contains(line.text, "_") || line.text.starts_with('B') || line.text.starts_with('P');
    if (const auto version =
            line.tool == Tool::transferbench ? banner.match(line.text) : Captures()) {
      end_run();
      commands_.candidates();
      out_.saw_tool(version[1]);
      run_.version = index_from(version[2]);
    } else if (const auto count = threads.match(line.text)) {
      next_run().settings["NUM_CPU_SE"] = count[1];
    } else if (const auto entry = may_be_setting ? setting.match(line.text) : Captures()) {
      next_run().settings[entry[1]] = entry[2];
    } else if (const auto bytes = may_be_setting ? size.match(line.text) : Captures()) {
      if (const auto number = whole_number(bytes[1], kMostBufferBytes); number > 0)
        next_run().bytes = number;
    } else {
      return false;
    }
    return true;
  }

  bool read_other_presets(const Line& line) {
    if (all_to_all_.has_rows() &&
        (contains(line.text, "SRC\\DST") || contains(line.text, " bytes ")))
      end_run();
    if (!all_to_all_.read(line, out_) && !tests_.read(line)) return false;
    open_ = false;
    return true;
  }

  bool read_heading(const Line& line) {
    static const Pattern title(
        R"((Uni|Bi)directional copy peak bandwidth GB/s \[(Local|Remote) read(?:.*GPU-Executor: (DMA|GFX))?)");
    if (const auto parts = contains(line.text, "GB/s [") ? title.match(line.text) : Captures()) {
      TransferTable& table = start_table(line);
      table.bidirectional = parts[1] == "Bi";
      table.remote_read = parts[2] == "Remote";
      if (!parts[3].empty()) table.dma = parts[3] == "DMA";
      return true;
    }
    if (line.text.starts_with("SRC,DST,")) {
      size_before_rate_ = line.text.find(",Bytes") < line.text.find(",BW");
    }
    if (!line.text.starts_with("SRC") && !line.text.starts_with("D/D")) return false;
    const std::vector<std::string> words = words_of(line.text, " ,|");
    std::vector<Endpoint> columns;
    for (std::size_t i = 1; i + 1 < words.size(); i += 2) {
      const std::optional<Endpoint> place = place_from(words[i], words[i + 1]);
      if (!place) break;
      columns.push_back(*place);
    }
    const bool titled =
        open_ && run_.tables.back().columns.empty() && run_.tables.back().matrix.rows.empty();
    // The other presets have headers like the plainest of these.
    if (columns.empty() || (!titled && !contains(words[0], "+"))) {
      if (!columns.empty() && contains(line.text, "STotal")) {
        out_.notice(line.number, "this table is not of the p2p or a2a preset, so it is not read");
      }
      open_ = false;
      return true;
    }
    TransferTable& table = titled ? run_.tables.back() : start_table(line);
    table.columns = std::move(columns);
    if (contains(words[0], "+")) {
      table.bidirectional = false;
      table.remote_read = contains(words[0], "EXE+DST");
    }
    return true;
  }

  bool read_averages(const Line& line) {
    static const Pattern averages(R"(Averages \(During (Uni|Bi)Dir\): ?(.*))");
    static const Pattern routes("(?:[CG]PU->[CG]PU ?){1,4}$");
    if (contains(line.text, "PU->") && routes.match(line.text)) {
      routes_ = words_of(line.text);
      return true;
    }
    const auto parts = averages.match(line.text);
    if (!parts) return false;
    const bool bidirectional = parts[1] == "Bi";
    const std::optional<MatrixRow> row =
        row_from("", line.number, words_of(parts[2]), kTransferDecimals);
    const bool has_cells =
        std::exchange(open_, false) && !run_.tables.back().matrix.rows.empty() &&
        run_.tables.back().bidirectional.value_or(bidirectional) == bidirectional;
    if (has_cells) {
      run_.tables.back().bidirectional = bidirectional;
      run_.tables.back().matrix.closed = true;
      out_.notice(line.number,
                  "the averages {} summarize the cells above, which are judged in their place",
                  in_quotes(parts[2]));
    } else if (row && row->cells.size() <= routes_.size()) {
      out_.start_table(bidirectional ? "bidirectional_averages" : "unidirectional_averages");
      if (!row->cut_word.empty()) out_.notice_cut_number(line.number, row->cut_word);
      for (std::size_t i = 0; i < row->cells.size(); ++i) {
        const std::optional<Figure>& figure = row->cells[i];
        if (!figure) continue;
        out_.add(
            {.label = fmt::format("{} to {}", routes_[i].substr(0, 3), routes_[i].substr(5, 3)),
             .line = line.number,
             .why_not_rerun = "it is the average of a matrix that the report leaves out"},
            *figure, gigabytes_per_second());
      }
    }
    return true;
  }

  // The CSV of versions up to 1.25 has a line for each cell.
  bool read_csv(const Line& line) {
    static const Pattern fields(
        R"((.PU \d+),(.PU) (\d+),(uni|bi)directional,(Local|Remote),(?:(DMA|GFX),)?([^,]+),([^,]+))");
    const auto parts = contains(line.text, "directional,") ? fields.match(line.text) : Captures();
    const auto column = parts ? place_from(parts[2], parts[3]) : std::nullopt;
    if (!column) {
      if (open_ && contains(line.text, "directional,")) {
        out_.notice_cut_number(line.number, line.text);
      }
      return false;
    }
    const bool bidirectional = parts[4] == "bi";
    std::string size = parts[size_before_rate_ ? 7 : 8];
    if (size.ends_with(".0")) size.resize(size.size() - 2);
    const auto bytes = whole_number(size, kMostBufferBytes);
    if (!bytes) {
      out_.notice(line.number, "{} is no exact size, so this row is not read", in_quotes(size));
      return true;
    }
    if (!open_ || run_.tables.back().bidirectional != bidirectional) {
      TransferTable& table = start_table(line);
      table.bidirectional = bidirectional;
      table.remote_read = parts[5] == "Remote";
      if (!parts[6].empty()) table.dma = parts[6] == "DMA";
    }
    TransferTable& table = run_.tables.back();
    // The size ends the line, so only one that the next line repeats is surely whole.
    if (bytes > 0 && std::exchange(csv_bytes_, bytes) == bytes) table.bytes = bytes;
    auto& rows = table.matrix.rows;
    const auto at =
        static_cast<std::size_t>(std::ranges::find(table.columns, *column) - table.columns.begin());
    if (at >= kMostCsvDevices || rows.size() > kMostCsvDevices) return true;
    if (at == table.columns.size()) table.columns.push_back(*column);
    if (rows.empty() || rows.back().label != parts[1])
      rows.push_back({.label = parts[1], .line = line.number});
    for (MatrixRow& row : rows) row.cells.resize(table.columns.size());
    if (auto figure = figure_from(parts[size_before_rate_ ? 8 : 7]); figure && figure->value > 0)
      rows.back().cells[at] = std::move(figure);
    return true;
  }

  void read_row(const Line& line) {
    if (!contains(line.text.substr(0, 6), "PU ")) return;
    const std::vector<std::string> words = words_of(line.text, " ,|");
    if (words.size() < 3 || !place_from(words[0], words[1])) return;
    if (words[2] == "min" && open_ && !std::exchange(noted_spread_, true)) {
      out_.notice(line.number,
                  "the rows min, max and sd describe the spread of the means, which are judged in "
                  "their place");
    }
    const bool has_arrow = words[2] == "->" || words[2] == "<-" || words[2] == "<->";
    const auto label = std::span(words).first(has_arrow ? 3 : 2);
    std::optional<MatrixRow> row =
        row_from(fmt::to_string(fmt::join(label, " ")), line.number,
                 std::span(words).subspan(label.size()), kTransferDecimals);
    if (!row || (!open_ && !has_arrow)) return;
    if (!open_ || run_.tables.back().matrix.has_row(row->label)) start_table(line);
    if (has_arrow && words[2] != "->" && !run_.tables.back().bidirectional)
      run_.tables.back().bidirectional = true;
    if (has_arrow && words[2] != "->" && run_.tables.back().bidirectional == false)
      start_table(line).bidirectional = true;
    run_.tables.back().matrix.rows.push_back(std::move(*row));
  }

  TransferTable& start_table(const Line& line) {
    out_.saw_tool();
    if (open_) run_.tables.back().matrix.closed = true;
    open_ = true;
    if (const auto bytes = size_in(commands_.take()); !run_.bytes) run_.bytes = bytes;
    return run_.tables.emplace_back(TransferTable{.bytes = run_.bytes, .line = line.number});
  }

  [[nodiscard]] bool has_figures() const {
    return !run_.tables.empty() || all_to_all_.has_rows() || !tests_.empty();
  }

  // A setting after a table belongs to another run.
  TransferRun& next_run() {
    if (has_figures()) end_run();
    return run_;
  }

  void end_run() {
    bool mixed = false;
    for (const TransferTable& table : run_.tables) {
      mixed ? out_.notice_mixed(table.line) : add_claims(run_, table, out_);
      mixed = mixed || (table.remote_read.has_value() && table.matrix.rows.empty());
    }
    all_to_all_.add_claims(run_, out_);
    // That preset lists its transfers too, before its matrix.
    if (!all_to_all_.has_rows()) tests_.add_claims(run_, out_);
    all_to_all_ = {};
    tests_ = {};
    commands_.end_run();
    run_ = {};
    open_ = false;
  }

  static constexpr std::size_t kMostCsvDevices = 128;

  Collector& out_;
  CommandLines commands_;
  TransferRun run_;
  AllToAll all_to_all_;
  TransferTests tests_;
  // The headings of the averages.
  std::vector<std::string> routes_{"CPU->CPU", "CPU->GPU", "GPU->CPU", "GPU->GPU"};
  bool size_before_rate_ = false;  // In CSV.
  std::optional<std::int64_t> csv_bytes_;
  bool open_ = false;  // The last table may get more rows.
  bool noted_spread_ = false;
};

}  // namespace

void read_transferbench(std::span<const Line> lines, Collector& out) {
  TransferBenchReader(out).read(lines);
}

}  // namespace gpubench::claims
