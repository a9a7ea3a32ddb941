// Reads the babel and gst modules of the ROCm Validation Suite.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/reproduce/claims/babelstream.h"
#include "commands/reproduce/claims/readers.h"
#include "commands/reproduce/claims/rvs.h"

namespace gpubench::claims {
namespace {

// A table is BabelStream's, with the GPU's id before each row and rates in place of times.
class RvsBabelReader {
 public:
  explicit RvsBabelReader(Collector& out) : out_(out) {}

  void read(const Line& line) {
    if (!read_setting(line) && !read_header(line) && unit_) read_row(line);
  }

  void end_table() {
    if (!rows_.empty() && unit_) {
      babel::BabelRun run = run_;
      run.implementation = "HIP";
      run.group = "babel_gpu_" + gpu_;
      // In the sustained mode there is one rate, the mean, which fills all four columns.
      run.timed_together = run.back_to_back = all_alike_;
      babel::add_claims(run, rows_, unit_, out_);
    }
    rows_.clear();
    all_alike_ = true;
  }

 private:
  bool read_setting(const Line& line) {
    static const Pattern running(
        R"(.*Running kernels (?:(\d+) times|for \d+ ms), Precision: (float|double))");
    static const Pattern size(R"(.*Array size: ([\d.]+) (Mi?B) .*Total size: ([\d.]+) Mi?B)");
    static const Pattern completed(R"(.*Completed (\d+) iterations in )");
    const std::string& text = line.text;
    if (contains(text, "Action name :")) {
      end_table();
      run_ = {};
      unit_.reset();
    } else if (const auto start = contains(text, "Running k") ? running.match(text) : Captures()) {
      end_table();
      run_.repeats = whole_number(start[1], kMostRepeats);
      run_.element_bytes = start[2] == "float" ? 4 : 8;
    } else if (const auto bytes = contains(text, "Array size") ? size.match(text) : Captures()) {
      end_table();
      const double scale = bytes[2] == "MB" ? 1e6 : 0x1p20;
      const auto range = [&](const std::string& word, double arrays) {
        return babel::Range::of(figure_from(word).value_or(Figure{}), scale / arrays);
      };
      run_.array = range(bytes[1], 1).within(range(bytes[3], 3));
    } else if (const auto count =
                   contains(text, "Completed") ? completed.match(text) : Captures()) {
      run_.repeats = whole_number(count[1], kMostRepeats);
    } else {
      return false;
    }
    return true;
  }

  bool read_header(const Line& line) {
    if (line.tool != Tool::rvs) return false;
    is_csv_ = contains(line.text, "gpu_id,function,");
    if (!is_csv_ && !contains(line.text, "GPU Id Function")) return false;
    end_table();
    out_.saw_tool();
    const bool binary = contains(line.text, "MiBytes/sec") || contains(line.text, "mibytes_per");
    unit_ = babel::unit_from(binary ? "MiB" : "MB");
    return true;
  }

  void read_row(const Line& line) {
    constexpr std::int64_t kMostId = 1'000'000;
    std::vector<std::string> words = words_of(line.text, " ,");
    const std::size_t at = is_csv_ ? 5 : 2;
    // Most lines have the tool's own prefix, which can hide that the table's have another.
    if (words.size() > at + 4)
      words.erase(words.begin(), words.end() - static_cast<std::ptrdiff_t>(at + 4));
    // Only a word after it shows that the rate is whole.
    if (words.size() < at + 2 || !whole_number(words[0], kMostId) || is_digit(words[1][0])) return;
    const std::optional<Figure> rate = figure_from(words[at]);
    if (!rate) return;
    if (words.size() != at + 4) {
      out_.notice(line.number, "this row does not fit its table's columns, so it is not read");
      return;
    }
    if (words[0] != gpu_) end_table();
    gpu_ = words[0];
    if (is_csv_) {
      run_.repeats = whole_number(words[2], kMostRepeats);
      run_.elements = whole_number(words[3], babel::kMostElements);
      run_.element_bytes = words[4] == "4" ? 4 : 8;
    }
    all_alike_ = all_alike_ && words[at] == words[at + 2];
    rows_.push_back({.kernel = words[1], .line = line.number, .rate = *rate});
  }

  Collector& out_;
  babel::BabelRun run_;
  std::optional<Unit> unit_;  // Absent outside a table.
  bool is_csv_ = false;
  std::string gpu_;
  std::vector<babel::Row> rows_;
  bool all_alike_ = true;
};

class RvsGstReader {
 public:
  explicit RvsGstReader(Collector& out) : out_(out) {}

  void read(const Line& line) {
    static const Pattern rate(
        R"(.*\[([^\]]+)\] \[GPU:: ?(\d+)\] GFLOPS ([\d.]+)(?: Target GFLOPS: ([\d.]+) met: (TRUE|FALSE))?)");
    if (!contains(line.text, "] GFLOPS ")) {
      read_configuration(line);
      return;
    }
    const auto parts = rate.match(line.text);
    const std::optional<Figure> figure = parts ? figure_from(parts[3]) : std::nullopt;
    if (!figure) return;
    out_.saw_tool();
    if (parts[5].empty()) {
      unfinished_.try_emplace({parts[1], parts[2]}, line.number);
      return;
    }
    unfinished_.erase({parts[1], parts[2]});
    if (parts[5] == "FALSE") {
      out_.notice(line.number, "GPU {} missed the tool's own target of {} GFLOP/s", parts[2],
                  parts[4]);
    }
    results_.push_back({line.number, parts[1], "GPU " + parts[2], *figure});
  }

  void finish() {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Result& result = results_[i];
      if (i == 0 || result.action != results_[i - 1].action) out_.start_table(result.action);
      Claim claim = gst_claim(result.action, actions_[result.action]);
      claim.line = result.line;
      claim.label = result.gpu;
      claim.cell = {"gst", result.gpu};
      out_.add(std::move(claim), result.rate, gigaflops());
    }
    for (const auto& [key, line] : unfinished_) {
      out_.notice(line, "{} has no final rate for GPU {}, and an interval's is no claim",
                  in_quotes(key.first), key.second);
    }
  }

 private:
  struct Result {
    int line = 0;
    std::string action;
    std::string gpu;
    Figure rate;
  };

  void read_configuration(const Line& line) {
    static const Pattern name(R"(- name: (\S+))");
    static const Pattern key(R"(([a-z_]+): ([\w.-]+))");
    if (const auto named = name.match(line.text)) {
      configuring_ = &(actions_[named[1]] = {});
    } else if (line.tool != Tool::none) {
      configuring_ = nullptr;
    } else if (const auto pair = configuring_ != nullptr ? key.match(line.text) : Captures()) {
      configuring_->try_emplace(pair[1], pair[2]);
    }
  }

  Collector& out_;
  std::map<std::string, RvsAction> actions_;
  RvsAction* configuring_ = nullptr;
  std::vector<Result> results_;
  std::map<std::pair<std::string, std::string>, int> unfinished_;  // Lines, by action and GPU.
};

}  // namespace

void read_rvs(std::span<const Line> lines, Collector& out) {
  RvsBabelReader babel(out);
  RvsGstReader gst(out);
  for (const Line& line : lines) {
    babel.read(line);
    gst.read(line);
  }
  babel.end_table();
  gst.finish();
}

}  // namespace gpubench::claims
