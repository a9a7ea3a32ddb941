// A pasted document may lack either end, and have a log's lines within it, which no JSON parser
// accepts. So this follows its keys and brackets, a line at a time.
#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/claims/json_tokens.h"
#include "commands/reproduce/claims/nvbandwidth.h"
#include "core/text.h"

namespace gpubench::claims {
namespace {

struct JsonTest {
  NvTable table;
  std::string status;
  std::string reason;
};

class JsonReader {
 public:
  JsonReader(std::vector<Command> commands, Collector& out)
      : out_(out), run_{.is_json = true, .commands = std::move(commands)} {}

  std::size_t read(std::span<const Line> lines) {
    std::size_t used = 0;
    for (; used < lines.size() && !ended_; ++used) {
      const Line& line = lines[used];
      std::string_view text = line.text;
      if (used == 0) {
        text.remove_prefix(std::min(text.find("\"nvbandwidth\""), text.find('"')));
      } else if (starts_other_output(line)) {
        break;
      }
      line_ = line.number;
      const std::vector<Token> tokens = tokens_of(text);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        take(tokens[i], i + 1 < tokens.size() && tokens[i + 1].kind == ':');
      }
    }
    end_test();
    // The version comes last.
    run_.set_version(version_.empty() ? git_version_ : version_, out_);
    if (!ended_) out_.notice(line_, "the JSON is cut short");
    for (const JsonTest& test : tests_) add(test);
    return used;
  }

 private:
  static bool starts_other_output(const Line& line) {
    return line.tool != Tool::none &&
           (!contains(line.text, "\"") || contains(line.text, "\"nvbandwidth\""));
  }

  void take(const Token& token, bool is_key) {
    if (is_key) {
      key_ = token.text;
      depth_ = 0;
    } else if (token.kind == '"') {
      take_text(std::string(token.text));
    } else if (token.kind == '[' && ++depth_ == 2 && key_ == "bandwidth_matrix") {
      test_.table.matrix.rows.push_back({.line = line_});
    } else if (token.kind == ']' && --depth_ == 0 && key_ == "bandwidth_matrix") {
      test_.table.matrix.closed = true;
    } else if (token.kind == '{' || token.kind == '}') {
      const bool in_test = test_.table.line != 0;
      ended_ = ended_ || (token.kind == '}' && !in_test && !tests_.empty());
      end_test();
    }
    if (token.kind == ']' && depth_ == 1 && !test_.table.matrix.rows.empty() &&
        test_.table.matrix.width == 0) {
      test_.table.matrix.width = test_.table.matrix.rows.front().cells.size();
    }
  }

  void take_text(const std::string& text) {
    static const Pattern device(R"((\d+): (.+))");
    if (key_ == "bandwidth_matrix" && depth_ == 2) {
      test_.table.matrix.rows.back().cells.push_back(six_digit_figure_from(text));
    } else if (key_ == "bandwidth_description") {
      test_.table.title = text;
    } else if (key_ == "name") {
      test_.table.test = text;
    } else if (key_ == "status") {
      test_.status = text;
    } else if (key_ == "waiver_reason" || (key_ == "error" && test_.table.line != 0)) {
      test_.reason = text;
    } else {
      if (key_ == "version") version_ = text;
      if (key_ == "git_version") git_version_ = text;
      if (key_ == "Driver Version") out_.saw_driver(text);
      if (key_ == "error") out_.notice(line_, "the tool reported " + in_quotes(text));
      if (key_ == "warning") run_.small_buffers = contains(text, "smaller than the default");
      if (const auto gpu = device.match(text); gpu && key_ == "GPU Device list")
        run_.add_device(gpu[1], gpu[2]);
      return;
    }
    if (test_.table.line == 0) test_.table.line = line_;
  }

  void end_test() {
    if (test_.table.line != 0) tests_.push_back(std::move(test_));
    test_ = {};
    key_.clear();
  }

  void add(const JsonTest& test) {
    const NvTable& whole = test.table;
    const std::vector<MatrixRow>& rows = whole.matrix.rows;
    if (!test.status.empty() && test.status != "Passed") {
      out_.notice(
          whole.line, "{} {}{}", in_quotes(whole.test),
          test.status == "Waived" ? "was waived" : "has the status " + in_quotes(test.status),
          test.reason.empty() ? "" : ": " + in_quotes(test.reason));
    }
    // The three matrices of a bidirectional test follow each other as one, under the last's title.
    const std::size_t width = whole.matrix.width > 0 ? whole.matrix.width : run_.devices.size();
    const bool has_parts = width > 1 &&
                           (contains(whole.title, " Total ") || rows.size() == 3 * width) &&
                           rows.size() <= 3 * width;
    const bool total_alone = has_parts && whole.matrix.closed && rows.size() == width;
    const std::size_t height = has_parts ? width : rows.size();
    for (std::size_t start = 0; start < rows.size(); start += height) {
      NvTable table{.test = whole.test, .title = whole.title, .line = whole.line};
      if (has_parts)
        table.part = total_alone ? NvPart::total : static_cast<NvPart>(1 + (start / height));
      table.matrix.width = width;
      table.matrix.closed = whole.matrix.closed || start + height < rows.size();
      for (std::size_t i = start; i < std::min(start + height, rows.size()); ++i) {
        table.matrix.rows.push_back(rows[i]);
        table.matrix.rows.back().label = std::to_string(i - start);
      }
      add_nvbandwidth_claims(run_, table, out_);
    }
  }

  Collector& out_;
  NvRun run_;
  std::string version_;
  std::string git_version_;
  std::vector<JsonTest> tests_;
  JsonTest test_;  // Its line is zero until it has a value.
  std::string key_;
  int depth_ = 0;  // Of lists, since the key.
  int line_ = 0;
  bool ended_ = false;
};

}  // namespace

std::size_t read_nvbandwidth_json(std::span<const Line> lines, std::vector<Command> commands,
                                  Collector& out) {
  return JsonReader(std::move(commands), out).read(lines);
}

}  // namespace gpubench::claims
