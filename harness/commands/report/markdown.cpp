#include "commands/report/markdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/report/comparison_table.h"
#include "commands/report/findings.h"
#include "commands/report/results_table.h"
#include "document/markup.h"

namespace gpubench {
namespace {

// In bytes. GitHub takes 65,536 characters; the rest is for what was left out, and a bot's own
// words.
constexpr std::size_t kLongestComment = 62'000;
// So that a long list of one kind leaves room for the kinds after it.
constexpr std::size_t kLongestList = 10'000;
constexpr std::size_t kMostCommands = 10;

// A heading and its entries. Entries are dropped whole, so no table or fence is left open.
struct Block {
  std::string noun;  // What an entry is.
  std::string opening;
  std::vector<std::string> entries;
  std::string closing = "\n";
};

class Comment {
 public:
  void add(const Block& block, std::size_t most_bytes = kLongestComment) {
    const std::size_t room = std::min(most_bytes, kLongestComment - text_.size());
    std::string text = block.opening;
    std::size_t shown = 0;
    while (shown < block.entries.size() &&
           text.size() + block.entries[shown].size() + block.closing.size() <= room) {
      text += block.entries[shown++];
    }
    if (shown > 0) text_ += text + block.closing;
    leave_out(block.entries.size() - shown, block.noun);
  }

  void leave_out(std::size_t count, const std::string& noun) {
    if (count > 0) left_out_[noun] += count;
  }

  [[nodiscard]] std::string text() const {
    if (left_out_.empty()) return text_;
    std::vector<std::string> counts;
    counts.reserve(left_out_.size());
    for (const auto& [noun, count] : left_out_) counts.push_back(counted(count, noun));
    return fmt::format("{}**Left out to fit a comment:** {}. JUnit and JSON have every case.\n",
                       text_, joined(counts));
  }

 private:
  std::string text_;
  std::map<std::string, std::size_t> left_out_;
};

std::string heading(std::string_view title) { return fmt::format("### {}\n\n", title); }

Block folded(Block block, const std::string& summary) {
  block.opening = fmt::format("<details><summary>{}</summary>\n\n{}", summary, block.opening);
  block.closing += "</details>\n\n";
  return block;
}

std::string cell_text(const Column& column, const Cell& cell) {
  const std::string text =
      markdown_cell(column.title == "case" ? markdown_code(cell.text) : markdown_text(cell.text));
  return cell.tone == Tone::bad && !text.empty() ? "**" + text + "**" : text;
}

Block table_block(std::string noun, std::string opening, const Table& table) {
  Block block{std::move(noun), std::move(opening)};
  const std::vector<std::size_t> used = table.used_columns();
  std::string rule = "|";
  for (const std::size_t i : used) {
    block.opening += "| " + markdown_cell(markdown_text(table.columns[i].title)) + " ";
    rule += table.columns[i].numeric ? " ---: |" : " --- |";
  }
  block.opening += "|\n" + rule + "\n";
  for (const std::vector<Cell>& row : table.rows) {
    std::string line;
    for (const std::size_t i : used) line += "| " + cell_text(table.columns[i], row[i]) + " ";
    block.entries.push_back(line + "|\n");
  }
  return block;
}

// Those that the comparison's table does not explain.
Block problems_block(const Results& run, std::span<const Finding* const> bad) {
  Block block{"problem", heading(run.comparison ? "Other problems" : "Problems")};
  for (const Finding* finding : bad) {
    const bool missed = std::ranges::any_of(finding->expectations, [](const auto& result) {
      return result.verdict != Fulfilment::met;
    });
    if (finding->change != nullptr && finding->kind != "required but skipped" && !missed) continue;
    block.entries.push_back(fmt::format("- **{}** {}: {}\n", finding->kind,
                                        markdown_code(label_of(run, *finding)),
                                        markdown_text(finding->why)));
  }
  return block;
}

void add_commands(Comment& comment, std::span<const Finding* const> bad) {
  Block block{"rerun command", heading("To measure again")};
  for (const Finding* finding : bad) {
    if (finding->change == nullptr || finding->change->rerun.empty()) continue;
    if (block.entries.size() < kMostCommands) {
      block.entries.push_back(markdown_command(finding->change->rerun));
    } else {
      comment.leave_out(1, block.noun);
    }
  }
  comment.add(block, kLongestList);
}

Block remarks_block(const Results& run, std::string noun, std::span<const Remark> remarks) {
  Block block{std::move(noun)};
  for (const Remark& remark : remarks) {
    block.entries.push_back(fmt::format("- {} ({})\n", markdown_text(remark.message),
                                        markdown_text(remark.subject(run))));
  }
  return block;
}

void add_remarks(Comment& comment, const Results& run, std::span<const Finding> findings) {
  Block notes{"note", heading("Notes")};
  for (const std::string& note : notes_of(run)) {
    notes.entries.push_back("- " + markdown_text(note) + "\n");
  }
  for (const DeviceInfo& device : run.plan.devices) {
    notes.entries.push_back("- Device " + markdown_code(describe_device(device)) + "\n");
  }
  comment.add(notes, kLongestList);

  Block skips = remarks_block(run, "skip reason", skips_of(findings));
  skips.opening = heading("Skipped");
  comment.add(skips, kLongestList / 2);
  const Block warnings = remarks_block(run, "warning", warnings_of(findings));
  comment.add(folded(warnings, counted(warnings.entries.size(), "warning")), kLongestList);
}

void add_results(Comment& comment, const Results& run) {
  for (const BenchmarkTable& each :
       tabulate_results(run, Marks::none, Pairs::as_matrices).benchmarks) {
    std::string title = markdown_code(each.first->benchmark);
    if (run.plan.devices.size() > 1 && !each.is_matrix())
      title += " on " + markdown_code(run.device_of(*each.first).id);
    const std::string shared = each.shared.empty() ? "" : markdown_code(each.shared) + "\n\n";
    comment.add(table_block("result", heading(title) + shared, each.table));
  }
}

void add_run(Comment& comment, const Results& run) {
  const RunVerdict verdict = verdict_of(run);
  const std::string facts = joined({markdown_code(run.plan.name), markdown_code(run.context.host),
                                    markdown_code(run.context.date)});
  comment.add({"run",
               "",
               {fmt::format("## gpubench: {}\n\n{}\n\n{}\n", verdict.headline,
                            markdown_text(verdict.detail), facts)}});
  const std::vector<Finding> findings = findings_of(run);
  const std::vector<const Finding*> bad = worst_first(findings);
  const ComparisonTables compared =
      run.comparison ? split_comparison(*run.comparison) : ComparisonTables{};

  comment.add(table_block("compared case", "", compared.notable), 2 * kLongestList);
  comment.add(problems_block(run, bad), kLongestList);
  add_commands(comment, bad);
  add_remarks(comment, run, findings);
  comment.add(folded(table_block("unchanged case", "", compared.unchanged),
                     counted(compared.unchanged.rows.size(), "unchanged case")));
  if (!run.comparison) add_results(comment, run);
}

}  // namespace

void write_markdown(std::ostream& out, std::span<const Results> runs) {
  Comment comment;
  if (runs.size() > 1) {
    comment.add(table_block("run's verdict",
                            fmt::format("## gpubench: {} runs, from the newest\n\n", runs.size()),
                            tabulate_runs(runs)),
                kLongestList);
  }
  for (std::size_t i = runs.size(); i > 0; --i) add_run(comment, runs[i - 1]);
  out << comment.text();
}

}  // namespace gpubench
