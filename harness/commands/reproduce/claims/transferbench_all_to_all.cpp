// Reads TransferBench's a2a preset, in which every GPU sends to every other at once.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/reproduce/claims/transferbench.h"

namespace gpubench::claims {

bool AllToAll::read(const Line& line, Collector& out) {
  if (read_summary(line, out)) return true;
  if (!open_ && !contains(line.text, "SRC\\DST")) return false;
  const std::vector<std::string> words = words_of(line.text, " ,|");
  if (words.empty()) return false;
  if (words[0] != "SRC\\DST") return open_ && read_row(line, words, out);
  if (!announced_ && !contains(line.text, "STotal")) return false;
  std::vector<int> gpus;
  for (std::size_t i = 1; i + 1 < words.size() && words[i] == "GPU"; i += 2) {
    if (const std::optional<int> index = index_from(words[i + 1])) gpus.push_back(*index);
  }
  if (gpus.empty()) return false;
  if (contains(line.text, "NIC")) why_not_rerun_ = "network cards sent data at the same time";
  out.saw_tool();
  matrix_.number_columns(std::move(gpus));
  open_ = true;
  return true;
}

bool AllToAll::read_summary(const Line& line, Collector& out) {
  static const Pattern size(R"((?:Summary: )?\[(\d+) bytes per Transfer\](?: \[(GFX|DMA):)?)");
  static const Pattern older_size(R"(- Copying (\d+) bytes between )");
  static const Pattern ranks(R"(.*\[#Ranks:(\d+)\])");
  const std::string& text = line.text;
  if (text.starts_with("GPU-") && text.ends_with(" All-To-All benchmark:")) {
    announced_ = true;
  } else if (const auto older = older_size.match(text)) {
    bytes_ = whole_number(older[1], kMostBufferBytes);
  } else if (const auto parts = contains(text, "per Transfer]") ? size.match(text) : Captures()) {
    out.saw_tool();
    bytes_ = whole_number(parts[1], kMostBufferBytes);
    if (!parts[2].empty()) dma_ = parts[2] == "DMA";
    unusual_memory_ = contains(text, "[MemType:") && !contains(text, "[MemType:default");
    if (contains(text, " Read(s) ") && !contains(text, "[1 Read(s) 1 Write(s)]")) {
      why_not_rerun_ = "its transfers were no plain copies, with one read and one write";
    }
    if (const auto count = ranks.match(text); count && count[1] != "1") {
      why_not_rerun_ = fmt::format("it is of {} nodes, and gpubench measures within one", count[1]);
      out.notice(line.number, why_not_rerun_);
    }
  } else {
    return false;
  }
  return true;
}

bool AllToAll::read_row(const Line& line, const std::vector<std::string>& words, Collector& out) {
  constexpr int kFewestDecimals = 2;
  if (words[0] == "RTotal" || words[0] == "Average") {
    out.notice(
        line.number,
        "the totals and averages summarize the cells above, which are judged in their place");
    matrix_.closed = true;
    open_ = false;
    return true;
  }
  if (words.size() < 3 || words[0] != "GPU" || !index_from(words[1])) return false;
  const std::span<const std::string> figures = std::span(words).subspan(2);
  const std::size_t cells = std::min(figures.size(), matrix_.width);
  // Two decimals are whole in the newest layout, so a word that ends a line is left in doubt.
  std::optional<MatrixRow> row = row_from(words[1], line.number, figures.first(cells),
                                          figures.size() > cells ? kFewestDecimals : 3);
  if (!row) return false;
  // A row that lost a cell would have its total in the last column.
  const auto total = figures.size() > cells + 1 ? figure_from(figures[cells]) : std::nullopt;
  double sum = 0;
  for (const std::optional<Figure>& cell : row->cells) sum += cell ? cell->value : 0;
  const double last = row->cells.empty() ? 0 : row->cells.back().value_or(Figure{}).value;
  const bool is_short = figures.size() == cells + 1 && cells > 2 && 2 * last > 0.999 * sum;
  if (is_short || (total && why_not_rerun_.empty() && std::abs(sum - total->value) > 0.01 * sum)) {
    out.notice(line.number, "this row does not add up to its total, so it is not read");
  } else {
    matrix_.rows.push_back(std::move(*row));
  }
  return true;
}

Claim AllToAll::common_claim(const TransferRun& run, Copy& copy, Timing& timing) const {
  Claim claim{.why_not_rerun = why_not_rerun_};
  if (run.number("A2A_MODE") > 0) rule_out(claim, "its transfers only read, or only wrote");
  copy.bytes = bytes_ > 0 ? bytes_.value_or(0) : assume_transfer_size(run, claim);
  timing = describe_transfers(run, copy.bytes, claim);
  claim.method += ", on one link while all are busy";
  if (unusual_memory_ && claim.differences.empty()) claim.differences.emplace_back(kUnusualMemory);

  std::optional<bool> dma = dma_;
  for (const char* name : {"USE_DMA_EXEC", "USE_GPU_DMA"}) {
    if (const auto value = run.number(name); value && !dma) dma = *value != 0;
  }
  if (!dma) claim.assumed.emplace_back("copies by a kernel, the tool's default");
  copy.engine = dma == true ? Engine::copy : Engine::kernel;
  if (dma != true) claim.differences.emplace_back("the copy kernel is gpubench's");
  const auto remote_read = run.number("USE_REMOTE_READ");
  if (!remote_read)
    claim.assumed.emplace_back("that the sender makes each copy, the tool's default");
  copy.receiver_reads = remote_read > 0;

  const auto has_gaps = [](const MatrixRow& row) {
    return std::ranges::count(row.cells, false, &std::optional<Figure>::has_value) > 1;
  };
  if (std::ranges::any_of(matrix_.rows, has_gaps)) {
    claim.differences.emplace_back(
        "the tool left out some pairs, and the rerun loads all that have peer access");
  }
  return claim;
}

void AllToAll::add_claims(const TransferRun& run, Collector& out) const {
  if (!has_rows()) return;
  Copy copy;
  Timing timing;
  const Claim common = common_claim(run, copy, timing);
  out.start_table("all_to_all");
  for (const Cell& cell : cells_of(matrix_, "all_to_all", out)) {
    if (!cell.column) {
      out.add(unplaced_claim(cell), cell.figure, gigabytes_per_second());
      continue;
    }
    copy.from = Endpoint::gpu(index_from(cell.row->label));
    copy.to = Endpoint::gpu(static_cast<int>(*cell.column));
    Claim claim = common;
    claim.label = copy.label();
    claim.cell = {copy.from.name(), copy.to.name()};
    claim.line = cell.row->line;
    if (copy.from == copy.to) rule_out(claim, "gpubench's all-to-all has no copy within a GPU");
    Recipe& recipe = claim.recipes.emplace_back(copy.recipe(timing));
    recipe.params["pattern"] = "all";
    recipe.params["timed"] = "one";
    out.add(std::move(claim), cell.figure, gigabytes_per_second());
  }
  if (matrix_.rows.size() < matrix_.width) {
    out.notice(matrix_.rows.back().line, "all_to_all is cut short: it has {}",
               counted(matrix_.rows.size(), "row"));
  }
}

}  // namespace gpubench::claims
