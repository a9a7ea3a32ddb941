// Reads the tables of nccl-tests and rccl-tests.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "commands/reproduce/claims/nccl_tests.h"
#include "commands/reproduce/claims/readers.h"

namespace gpubench::claims {
namespace nccl {
namespace {

using Words = std::vector<std::string>;

// Where a row has its figures, counting from the word after its type and reduction.
struct Layout {
  bool has_root = false;
  std::vector<std::size_t> sides;  // Each starts with its time.

  // A row of the usual length shows by itself whether it has a root.
  static std::optional<Layout> guess(std::size_t words) {
    constexpr std::size_t kWithoutRoot = 8;
    if (words == kWithoutRoot) return Layout{false, {0, 4}};
    return words == kWithoutRoot + 1 ? std::optional(Layout{true, {1, 5}}) : std::nullopt;
  }
};

// Only the word after the rates shows that they are whole.
std::optional<Side> side_at(std::span<const std::string> words, std::size_t at) {
  if (at + 3 >= words.size()) return std::nullopt;
  const auto time = figure_from(words[at]);
  const auto algorithm = figure_from(words[at + 1]);
  const auto bus = figure_from(words[at + 2]);
  if (!time || !algorithm || !bus || time->value == 0) return std::nullopt;
  return Side{*time, *algorithm, *bus, words[at + 3]};
}

bool starts_row(const Words& words) {
  return words.size() >= 3 && whole_number(words[0], kMostBufferBytes) &&
         whole_number(words[1], kMostBufferBytes) && bytes_of_type(words[2]) > 0;
}

class TextReader {
 public:
  explicit TextReader(Collector& out) : out_(out), commands_({"_perf", "_perf_mpi"}, out) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      if (line.is_foreign_to(Tool::nccl_tests)) {
        end_run();
        continue;
      }
      const bool is_log = contains(line.text, " NCCL INFO") || contains(line.text, " NCCL WARN");
      if (is_log) read_log(line.text);
      if (read_row(line, is_log) || is_log) continue;
      const std::size_t start = std::min(line.text.find_first_not_of("# "), line.text.size());
      const std::string text = line.text.substr(start);
      if (!read_banner(text) && !read_rank(text) && !read_header(text) &&
          !read_footer(line.number, text) && commands_.read(line) && has_rows()) {
        end_run();
      }
    }
    end_run();
  }

 private:
  void read_log(const std::string& text) {
    static const Pattern setting(R"(.* NCCL INFO (NCCL_\w+) set by environment to (\S*[^\s.]))");
    if (const auto set = contains(text, "by environment") ? setting.match(text) : Captures())
      run_.environment[set[1]] = set[2];
    // One node is no evidence, since hosts that share NVLink count as one.
    if (const std::size_t at = text.find(" nNodes "); at != std::string::npos) {
      const int nodes = leading_number(text.substr(at + std::strlen(" nNodes ")), 1);
      if (nodes > 1) run_.nodes = nodes;
    }
    if (const std::size_t at = text.find("CCL version "); at != std::string::npos && at > 0)
      read_version(text.substr(at - 1));
  }

  bool read_version(const std::string& text) {
    static const Pattern version(R"(([NR])CCL version (?:: )?(\d+\.\d+\.\d+))");
    const auto parts = contains(text, "CCL version") ? version.match(text) : Captures();
    if (parts) {
      run_.version = parts[2];
      run_.is_rccl = run_.is_rccl || parts[1] == "R";
    }
    return static_cast<bool>(parts);
  }

  bool read_banner(const std::string& text) {
    static const Pattern version(R"([nr]ccl-tests version (\S+) .*-library=(\d+))");
    static const Pattern name(R"(Collective test starting: (\S+))");
    static const Pattern settings(
        R"(nThread (\d+) nGpus (\d+) .*warmup iters: (\d+) iters: (\d+)(?: agg iters: (\d+))?(?:.*graph: (\d+))?)");
    if (const auto release = contains(text, "-tests v") ? version.match(text) : Captures()) {
      next_run().version = version_from_code(release[2]);
      out_.saw_tool(release[1]);
    } else if (const auto program = name.match(text)) {
      next_run().name = program[1];
    } else if (const auto parts = settings.match(text)) {
      const auto number = [&](std::size_t i) { return whole_number(parts[i], kMostRepeats); };
      next_run().gpus_per_process = number(1).value_or(1) * number(2).value_or(1);
      run_.warmups = number(3);
      run_.iterations = number(4);
      run_.aggregated = std::max<std::int64_t>(number(5).value_or(1), 1);
      run_.graph = number(6) > 0;
      out_.saw_tool();
    } else if (text.starts_with("Blocking Enabled")) {
      run_.blocking = true;
    } else if (text.starts_with("rccl-tests: Version")) {
      run_.is_rccl = true;
    } else {
      return read_version(text);
    }
    return true;
  }

  bool read_rank(const std::string& text) {
    static const Pattern rank(
        R"(Rank (\d+) (?:Group (\d+) )?(?:Pid \d+ )?on (\S+) device (\d+ \[[^\]]*\]) ?(.*))");
    const bool is_ellipsis =
        text.starts_with("...") || text.starts_with("[...") || text.starts_with("\u2026");
    if (is_ellipsis && !run_.ranks.empty() && !run_.has_header && !has_rows())
      run_.may_have_more_ranks = true;
    const auto parts = rank.match(text);
    const auto number = parts ? whole_number(parts[1], kMostRanks) : std::nullopt;
    if (number) next_run().ranks.push_back({*number, parts[2], parts[3], parts[4], parts[5]});
    return number.has_value();
  }

  bool read_header(const std::string& text) {
    if (text.starts_with("in-place")) next_run_is_in_place_ = true;
    if (!text.starts_with("size count type ") && !text.starts_with("bytes N type ")) return false;
    Words names = words_of(text);
    if (std::ranges::count(names, "busbw") == 0) return false;
    next_run().in_milliseconds = names[0] == "bytes";
    run_.has_reduction_column = names[3] == "redop" || names[3] == "op";
    run_.has_header = true;
    run_.times_queueing = contains(text, "cputime");
    run_.counts_wrong = contains(text, "#wrong");
    names.erase(names.begin(), names.begin() + (run_.has_reduction_column ? 4 : 3));
    Layout layout{.has_root = names[0] == "root"};
    for (std::size_t i = 2; i < names.size(); ++i) {
      if (names[i] == "busbw") layout.sides.push_back(i - 2);
    }
    if (!layout.sides.empty()) layout_ = std::move(layout);
    only_in_place_ = std::exchange(next_run_is_in_place_, false);
    out_.saw_tool();
    return true;
  }

  bool read_footer(int line, const std::string& text) {
    static const Pattern average(R"(Avg bus bandwidth ?: (\S+))");
    if (const auto rate = average.match(text)) {
      end_run();
      notice_average(line, rate[1], out_);
    } else if (!text.starts_with("Out of bounds values")) {
      return false;
    } else if (contains(text, "FAILED")) {
      out_.notice(line, "the tool found its own results wrong: " + in_quotes(text));
    }
    return true;
  }

  // What the tool had printed of a row when the library started a line of its log, which is
  // "host:12:34 [0] NCCL INFO". The host's name touches the row's last word.
  [[nodiscard]] std::string before_log(const std::string& text) const {
    static const Pattern stamp(R"((.*?)(\S+):\d+:\d+ \[\d+\] NCCL )");
    const auto parts = is_digit(text[0]) ? stamp.match(text) : Captures();
    if (!parts) return "";
    const std::string& joint = parts[2];
    for (const Rank& rank : run_.ranks) {
      if (joint.ends_with(rank.host))
        return parts[1] + joint.substr(0, joint.size() - rank.host.size());
    }
    return parts[1] + (joint.starts_with("-1") ? "-1" : "");
  }

  // A row is printed in three pieces, between which a log's line or a launcher's tag may come.
  bool read_row(const Line& line, bool is_log) {
    static const Pattern tag(R"(\[\d+,\d+\]<std(?:out|err)>:)");
    std::string text = contains(line.text, "<std") ? tag.erase_from(line.text) : line.text;
    if (text.empty()) return false;
    if (is_log) text = before_log(text);
    Words words = words_of(text, " |");
    if (starts_row(words)) {
      end_row();
      if (run_.rows.empty()) run_.commands = commands_.candidates();
      row_line_ = line.number;
      row_ = std::move(words);
    } else if (!row_.empty() && words.size() >= 4 && side_at(words, 0)) {
      row_.insert(row_.end(), words.begin(), words.end());
    } else {
      return false;
    }
    return true;
  }

  void end_row() {
    const Words words = std::exchange(row_, {});
    if (words.empty()) return;
    Row row{.line = row_line_,
            .bytes = whole_number(words[0], kMostBufferBytes).value_or(0),
            .count = whole_number(words[1], kMostBufferBytes),
            .type = words[2]};
    std::span<const std::string> rest = std::span(words).subspan(3);
    if (!rest.empty() && is_alphanumeric(rest[0][0]) && !is_digit(rest[0][0])) {
      row.reduction = rest[0];
      rest = rest.subspan(1);
    }
    const std::optional<Layout> layout = layout_ ? layout_ : Layout::guess(rest.size());
    if (layout && !rest.empty()) {
      if (layout->has_root) row.root = rest[0];
      (only_in_place_ ? row.in_place : row.out_of_place) = side_at(rest, layout->sides.front());
      if (layout->sides.size() > 1 && row.out_of_place)
        row.in_place = side_at(rest, layout->sides[1]);
    }
    if (!row.out_of_place && !row.in_place) {
      out_.notice(row.line, "this row is cut short or broken, so it is not read");
      return;
    }
    if (layout && layout->sides.size() > 1 && !row.in_place)
      out_.notice(row.line, "this row's second half is cut short or broken, so it is not read");
    run_.rows.push_back(std::move(row));
  }

  [[nodiscard]] bool has_rows() const { return !run_.rows.empty() || !row_.empty(); }

  // A setting after a row belongs to another run.
  Run& next_run() {
    if (has_rows()) end_run();
    commands_.candidates();
    return run_;
  }

  void end_run() {
    end_row();
    add_claims(run_, out_);
    commands_.end_run();
    run_ = {};
    layout_.reset();
    only_in_place_ = false;
  }

  Collector& out_;
  CommandLines commands_;
  Run run_;
  std::optional<Layout> layout_;
  bool next_run_is_in_place_ = false;  // rccl-tests can leave out the other half.
  bool only_in_place_ = false;
  Words row_;  // It may still get more.
  int row_line_ = 0;
};

}  // namespace
}  // namespace nccl

void read_nccl_tests(std::span<const Line> lines, Collector& out) {
  nccl::TextReader(out).read(lines);
  nccl::read_json(lines, out);
}

}  // namespace gpubench::claims
