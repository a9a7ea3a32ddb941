// Reads the JSON of nccl-tests, which is one object, and that of rccl-tests, which is a list with
// an object for each half of a row. Either may be cut short, so only closed objects count.
#include <algorithm>
#include <utility>

#include "commands/reproduce/claims/json_tokens.h"
#include "commands/reproduce/claims/nccl_tests.h"

namespace gpubench::claims::nccl {
namespace {

// An object's own strings and numbers.
struct JsonFields {
  std::string key;  // That it has in its parent.
  int line = 0;
  std::map<std::string, std::string> values;
  std::optional<Side> out_of_place;
  std::optional<Side> in_place;

  [[nodiscard]] bool has(const char* name) const { return values.contains(name); }
  [[nodiscard]] std::string text(const char* name) const {
    return has(name) ? std::string(trim(values.at(name))) : "";
  }
  [[nodiscard]] std::optional<std::int64_t> number(const char* name,
                                                   std::int64_t most = kMostRepeats) const {
    return whole_number(text(name), most);
  }
  [[nodiscard]] std::optional<Side> side(const char* time, const char* algorithm, const char* bus,
                                         const char* wrong) const {
    const auto times = figure_from(text(time));
    const auto algorithm_rate = figure_from(text(algorithm));
    const auto bus_rate = figure_from(text(bus));
    if (!times || !algorithm_rate || !bus_rate) return std::nullopt;
    return Side{*times, *algorithm_rate, *bus_rate, figure_from(text(wrong)) ? text(wrong) : "N/A"};
  }
  [[nodiscard]] Row row() const {
    return {.line = line,
            .bytes = number("size", kMostBufferBytes).value_or(0),
            .count = number("count", kMostBufferBytes),
            .type = text("type"),
            .reduction = text("redop"),
            .root = text("root"),
            .out_of_place = out_of_place,
            .in_place = in_place};
  }
};

class JsonRunReader {
 public:
  explicit JsonRunReader(Collector& out) : out_(out) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      // Brackets do not matter here, and a logger's prefix may have some.
      const std::size_t start = line.text.find_first_of("{}\"");
      if (start == std::string::npos) continue;
      line_ = line.number;
      const std::vector<Token> tokens = tokens_of(std::string_view(line.text).substr(start));
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        take(tokens[i], i + 1 < tokens.size() && tokens[i + 1].kind == ':');
      }
    }
    if (!open_.empty() && !run_.rows.empty()) out_.notice(line_, "the JSON is cut short");
    end_run();
  }

 private:
  void take(const Token& token, bool is_key) {
    constexpr std::size_t kDeepest = 16;
    if (is_key) {
      key_ = token.text;
      if (key_ == "args") end_run();
    } else if (token.kind == '{') {
      if (open_.size() == kDeepest) open_.erase(open_.begin());
      open_.push_back({.key = std::exchange(key_, ""), .line = line_});
    } else if (token.kind == '}' && !open_.empty()) {
      const JsonFields closed = std::move(open_.back());
      open_.pop_back();
      close(closed);
    } else if (token.kind == '"' || token.kind == '#') {
      take_value(std::string(token.text));
    }
  }

  void take_value(const std::string& text) {
    if (key_ == "args") {
      if (run_.name.empty()) run_.name = text;
    } else if (const std::size_t equals = text.find('='); key_ == "env") {
      if (equals != std::string::npos)
        run_.environment[text.substr(0, equals)] = text.substr(equals + 1);
    } else if (key_ == "nccl_version") {
      run_.version = version_from_code(text);
    } else if (!open_.empty()) {
      open_.back().values[key_] = text;
    }
  }

  void close(const JsonFields& object) {
    if (object.has("bus_bw") && !open_.empty()) {
      run_.times_queueing = object.has("cpu_time");
      (object.key == "in_place" ? open_.back().in_place : open_.back().out_of_place) =
          object.side(run_.times_queueing ? "cpu_time" : "time", "alg_bw", "bus_bw", "nwrong");
    } else if (object.has("size") && (object.out_of_place || object.in_place)) {
      run_.rows.push_back(object.row());
    } else if (object.has("busBw")) {
      add_half_row(object);
    } else if (object.has("hostname") && object.has("rank")) {
      run_.ranks.push_back(
          {object.number("rank").value_or(0), object.text("group"), object.text("hostname"),
           object.text("device") + object.text("device_hex"), object.text("device_info")});
    } else if (object.has("ngpus")) {
      run_.gpus_per_entry =
          object.number("ngpus").value_or(1) * object.number("nthreads").value_or(1);
      run_.gpus_per_process = run_.gpus_per_entry;
      run_.warmups = object.number("warmup_iters");
      run_.iterations = object.number("iterations");
      run_.aggregated =
          std::max<std::int64_t>(object.number("aggregated_iterations").value_or(1), 1);
      run_.graph = object.number("graph") > 0;
      run_.blocking = object.text("blocking_collectives") == "true";
    } else if (object.key == "average_bus_bandwidth") {
      notice_average(object.line, object.text("bandwidth"), out_);
    }
  }

  void add_half_row(const JsonFields& object) {
    // Only a build for MPI prints the number of nodes.
    const auto nodes = object.has("gpus") ? std::optional<std::int64_t>(1) : object.number("nodes");
    const std::string job =
        object.text("ranks") + " " + object.text("gpus") + " " + object.text("gpusPerRank");
    if (object.text("name") != run_.name || nodes != run_.nodes || job != job_) end_run();
    job_ = job;
    run_.name = object.text("name");
    run_.nodes = nodes;
    run_.is_rccl = true;
    Row row = object.row();
    (object.text("inPlace") == "1" ? row.in_place : row.out_of_place) =
        object.side("time", "algBw", "busBw", "wrong");
    if (row.in_place || row.out_of_place) run_.rows.push_back(std::move(row));
  }

  void end_run() {
    run_.counts_wrong = true;
    add_claims(std::exchange(run_, {}), out_);
  }

  Collector& out_;
  Run run_;
  std::string job_;
  std::vector<JsonFields> open_;
  std::string key_;
  int line_ = 0;
};

}  // namespace

void read_json(std::span<const Line> lines, Collector& out) {
  const auto is_theirs = [](const Line& line) {
    return contains(line.text, "\"bus_bw\"") || contains(line.text, "\"busBw\"");
  };
  if (std::ranges::any_of(lines, is_theirs)) JsonRunReader(out).read(lines);
}

}  // namespace gpubench::claims::nccl
