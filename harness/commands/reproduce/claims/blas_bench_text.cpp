// Reads hipblaslt-bench and rocblas-bench. Each prints a header and a row for each problem, and
// the columns vary with the version and the options.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "commands/reproduce/claims/blas_bench.h"
#include "commands/reproduce/claims/readers.h"

namespace gpubench::claims {
namespace {

class BlasBenchReader {
 public:
  BlasBenchReader(bool is_hipblaslt, Collector& out)
      : is_hipblaslt_(is_hipblaslt),
        rate_column_(is_hipblaslt ? "hipblaslt-gflops" : "rocblas-gflops"),
        out_(out),
        commands_({is_hipblaslt ? "hipblaslt-bench" : "rocblas-bench"}, out) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      if (line.is_foreign_to(Tool::blas_bench)) {
        end_problem();
        header_.clear();
      } else if (!read_banner(line) && !read_header(line) && !read_row(line)) {
        commands_.read(line);
      }
    }
    end_problem();
  }

 private:
  bool read_banner(const Line& line) {
    static const Pattern hipblaslt(R"(hipBLASLt version: (\d{1,7})$)");
    static const Pattern rocblas(R"(rocBLAS version: (\d+\.\d+\.\d+))");
    static const Pattern query(R"(Query device success(?:.*Target device ID is (\d+))?)");
    static const Pattern device(R"(Device ID (\d+) : (?:(.*) )?(gfx\w+))");
    if (const auto version = (is_hipblaslt_ ? hipblaslt : rocblas).match(line.text)) {
      start_run();
      const int code = leading_number(version[1], 0);
      version_ = is_hipblaslt_
                     ? fmt::format("{}.{}.{}", code / 100'000, code / 100 % 1000, code % 100)
                     : version[1];
    } else if (const auto found = query.match(line.text)) {
      start_run();
      devices_.clear();
      target_ = found[1];
    } else if (const auto named = device.match(line.text)) {
      // Drivers that do not know a model give every one this name.
      devices_[named[1]] = {named[2] == "AMD Radeon Graphics" ? "" : named[2], named[3]};
    } else if (line.text == "Winner:") {
      has_winner_ = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_header(const Line& line) {
    static const Pattern numbered(R"(.*\[(\d+)\]:?(?=[a-z]))");
    if (!contains(line.text, "-Gflops")) return false;
    const auto solution = numbered.match(line.text);
    header_ = split(to_lower(line.text.substr(solution ? solution[0].size() : 0)), ',');
    if (std::ranges::count(header_, rate_column_) == 0) {
      header_.clear();
      return true;
    }
    out_.saw_tool(version_);
    index_ = solution ? leading_number(solution[1], std::size_t{0}) : 0;
    if (index_ == 0 && (!has_winner_ || read_winner_)) start_run();
    return true;
  }

  bool read_row(const Line& line) {
    if (header_.empty() || !contains(line.text, ",") || !is_alphanumeric(line.text[0]))
      return false;
    const std::vector<std::string> fields = split(line.text, ',');
    if (contains(fields[0], " ")) return false;
    const std::vector<std::string> header = std::exchange(header_, {});
    if (fields.size() != header.size()) {
      out_.notice(line.number, "this row has {} where its header has {}, so it is not read",
                  counted(fields.size(), "field"), header.size());
      return true;
    }
    BlasRow row{.is_hipblaslt = is_hipblaslt_, .line = line.number, .version = version_};
    for (std::size_t i = 0; i < fields.size(); ++i) row.columns[header[i]] = fields[i];
    // A file of results may have one header above many rows.
    if (!is_hipblaslt_) header_ = header;
    if (!is_hipblaslt_ && best_) start_run();
    const std::optional<Figure> rate = six_digit_figure_from(row.at(rate_column_));
    const auto has = [&](const char* name) { return row.columns.contains(name); };
    if (!std::ranges::all_of(std::array{"transa", "transb", "m", "n", "k"}, has)) {
      if (!std::exchange(noted_routine_, true))
        out_.notice(line.number, "only products of general matrices are read, and this is none");
    } else if (!rate) {
      out_.notice(line.number, "{} is no rate", in_quotes(row.at(rate_column_)));
    } else {
      row.gigaflops = *rate;
      add_solution(std::move(row));
    }
    return true;
  }

  void add_solution(BlasRow row) {
    row.command = command_of(row);
    const std::string chosen = target_.empty() ? row.command.value({"--device"}) : target_;
    if (const auto named = devices_.find(chosen.empty() ? "0" : chosen); named != devices_.end())
      std::tie(row.device, row.architecture) = named->second;
    solutions_ = std::max(solutions_, index_ + 1);
    read_winner_ = has_winner_;
    if (!best_ || row.gigaflops.value > best_->gigaflops.value) best_ = std::move(row);
  }

  Command command_of(const BlasRow& row) {
    std::vector<Command> fitting = commands_.candidates();
    const bool had_any = !fitting.empty();
    std::erase_if(fitting, [&](const Command& each) { return !row.fits(each); });
    if (had_any && fitting.empty() && !best_) out_.notice(row.line, kNotItsCommand);
    const auto is_like_first = [&](const Command& each) {
      return each.arguments() == fitting.front().arguments();
    };
    return !fitting.empty() && std::ranges::all_of(fitting, is_like_first) ? fitting.front()
                                                                           : Command();
  }

  void start_run() {
    end_problem();
    commands_.candidates();
  }

  void end_problem() {
    if (!best_) return;
    if (solutions_ > 1 && !read_winner_) {
      out_.notice(best_->line, "the list of algorithms is cut short, so a faster one may follow");
    }
    best_->solutions = std::exchange(solutions_, 0);
    if (!std::exchange(has_table_, true)) out_.start_table("gemm");
    out_.add(claim_of(*best_), best_->gigaflops, gigaflops());
    best_.reset();
    has_winner_ = read_winner_ = false;
    commands_.end_run();
  }

  bool is_hipblaslt_;
  std::string rate_column_;
  Collector& out_;
  CommandLines commands_;
  std::string version_;
  std::map<std::string, std::pair<std::string, std::string>> devices_;  // Models and architectures.
  std::string target_;
  std::vector<std::string> header_;  // Empty unless a row may follow.
  // With several algorithms, hipblaslt-bench numbers them, and then repeats the winner.
  std::size_t index_ = 0;
  std::size_t solutions_ = 0;
  std::optional<BlasRow> best_;
  bool has_winner_ = false;
  bool read_winner_ = false;
  bool has_table_ = false;
  bool noted_routine_ = false;
};

}  // namespace

void read_hipblaslt_bench(std::span<const Line> lines, Collector& out) {
  BlasBenchReader(true, out).read(lines);
}

void read_rocblas_bench(std::span<const Line> lines, Collector& out) {
  BlasBenchReader(false, out).read(lines);
}

}  // namespace gpubench::claims
