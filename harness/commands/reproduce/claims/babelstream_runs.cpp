#include <fmt/format.h>

#include <cmath>

#include "commands/reproduce/claims/babelstream.h"
#include "commands/reproduce/claims/recipes.h"
#include "core/text.h"
#include "core/units.h"
#include "model/params.h"

namespace gpubench::claims::babel {
namespace {

// People choose sizes such as 2^25 and 10^8.
std::optional<std::int64_t> roundest_count(const Range& bytes, int element_bytes) {
  if (bytes.least <= 0 || bytes.most > 2 * bytes.least) return std::nullopt;
  const auto least = static_cast<std::int64_t>(std::ceil(bytes.least / element_bytes));
  const auto most = static_cast<std::int64_t>(std::floor(bytes.most / element_bytes));
  if (least > most) return std::nullopt;
  const auto largest_step = [&](std::int64_t base) {
    std::int64_t step = 1;
    while (most / (step * base) * (step * base) >= least) step *= base;
    return step;
  };
  const std::int64_t step = std::max(largest_step(2), largest_step(10));
  return most / step * step;
}

bool may_have_printed(const Command& command, const Row& row, const std::optional<Unit>& unit) {
  const auto elements = command.count({"-s", "--arraysize"}, kMostElements);
  if (command.has({"--triad-only"}) && row.kernel != "Triad") return false;
  if (!elements || !unit) return true;
  const auto bytes = static_cast<double>(*elements * (command.has({"--float"}) ? 4 : 8));
  return !row.array(*unit).within({bytes, bytes}).empty();
}

// Makes the claims of one table.
class BabelClaims {
 public:
  BabelClaims(const BabelRun& run, const std::vector<Row>& rows, const std::optional<Unit>& unit)
      : run_(run), unit_(unit ? *unit : guess_unit(rows)) {
    common_.bytes_convention = "read_write";
    common_.device = run.device;
    if (!unit) {
      common_.assumed.push_back(
          fmt::format("rates in {}, as the table's header is cut off", unit_.name));
    }
    if (run.ranks > 1) {
      common_.why_not_rerun =
          fmt::format("it is the sum of {} MPI ranks that ran at once", run.ranks);
      return;
    }
    if (run.has_two_devices) {
      common_.device.clear();
      common_.why_not_rerun = "two devices are named above it, as when two runs are interleaved";
      return;
    }
    constexpr double kBeyondAnyGigabytes = 20'000;
    if (!unit && !stated_size() && rows.front().rate.value < kBeyondAnyGigabytes) {
      common_.why_not_rerun = "the header that gives its unit is cut off, and that may be GB/s";
      return;
    }
    choose_size(rows);
    choose_timing();
    describe_device();
  }

  void add(const Row& row, Collector& out) const {
    Claim claim = common_;
    claim.label = row.kernel;
    claim.line = row.line;
    if (arrays_of(row.kernel) == 0 || row.kernel == "Nstream") {
      claim.why_not_rerun = "gpubench's stream has no such kernel";
    }
    if (const std::optional<Range> stated = stated_size();
        claim.why_not_rerun.empty() && stated && row.array(unit_).within(*stated).empty()) {
      claim.why_not_rerun = "its rate and time do not fit the size of the arrays";
    }
    Recipe recipe{.workload = "stream"};
    recipe.params = {{"op", to_lower(row.kernel)},
                     {"bytes", exact_bytes(bytes_)},
                     {"dtype", run_.element_bytes == 4 ? "fp32" : "fp64"}};
    if (may_run_on_cpu()) {
      recipe.params["threads"] = run_.implementation == "Serial" ? "1" : kAllThreads;
    }
    recipe.measure = timing_.measure();
    claim.recipes = {recipe};
    out.add(std::move(claim), row.rate, unit_);
  }

 private:
  [[nodiscard]] bool may_run_on_cpu() const {
    return run_.implementation != "CUDA" && run_.implementation != "HIP";
  }

  [[nodiscard]] std::optional<Range> stated_size() const {
    if (!run_.elements) return run_.array;
    const auto bytes = static_cast<double>(*run_.elements * run_.element_bytes.value_or(8));
    return Range{bytes, bytes};
  }

  [[nodiscard]] Unit guess_unit(const std::vector<Row>& rows) const {
    const std::optional<Range> stated = stated_size();
    for (const char* name : {"MB", "MiB", "GB", "GiB", "TB", "TiB"}) {
      const std::optional<Unit> unit = unit_from(name);
      if (unit && stated && !rows.front().array(*unit).within(*stated).empty()) return *unit;
    }
    return {"MB/s", 1e6};
  }

  void choose_size(const std::vector<Row>& rows) {
    const int element_bytes = run_.element_bytes.value_or(8);
    if (!run_.element_bytes) common_.assumed.emplace_back("double precision, the tool's default");
    Range implied;
    for (const Row& row : rows) implied = implied.within(row.array(unit_));
    const std::optional<Range> stated = stated_size();
    const auto agrees = [&](const Row& row) { return !row.array(unit_).within(*stated).empty(); };
    if (stated && std::ranges::none_of(rows, agrees)) {
      common_.why_not_rerun =
          "its rates and times do not fit the size of the arrays, so it may be a sum over devices";
      return;
    }
    std::optional<std::int64_t> elements = run_.elements;
    if (const auto given = run_.command.count({"-s", "--arraysize"}, kMostElements);
        given && !elements) {
      const auto bytes = static_cast<double>(*given * element_bytes);
      if (!stated.value_or(implied).within({bytes, bytes}).empty()) elements = given;
    }
    if (!elements) {
      elements = roundest_count(stated.value_or(implied), element_bytes);
      if (!elements) {
        common_.why_not_rerun = "the report does not show the size of its arrays";
        return;
      }
      common_.assumed.push_back(fmt::format("{} elements, the roundest count that fits {}",
                                            *elements,
                                            stated ? "the rounded size" : "the rates and times"));
    }
    bytes_ = *elements * element_bytes;
  }

  void choose_timing() {
    if (!common_.why_not_rerun.empty()) return;
    const std::int64_t repeats = std::max<std::int64_t>(run_.repeats.value_or(100), 2);
    if (!run_.repeats) common_.assumed.emplace_back("100 launches, the tool's default");
    timing_ =
        run_.timed_together
            ? Timing{.timer = "host", .samples = repeats}
            : Timing{.timer = "host", .warmup = 1, .samples = repeats - 1, .statistic = "min"};
    if (run_.back_to_back) timing_ = {.timer = "host", .launches_per_sample = repeats};
    common_.method =
        fmt::format("{} of {}, {} for each array", run_.timed_together ? "mean" : "best", repeats,
                    size_phrase(bytes_));
    common_.differences.emplace_back(
        run_.timed_together
            ? "the kernels are gpubench's"
            : "the kernels are gpubench's, and each repeats alone where the tool's take turns");
  }

  void describe_device() {
    const std::string& model = run_.implementation;
    if (model == "Serial" || model == "TBB" || contains(model, "CPU")) {
      common_.device = "CPU";
    } else if (run_.device.empty() && !model.empty() && may_run_on_cpu()) {
      common_.assumed.push_back(
          fmt::format("the kind of device that is selected: {} names none, and often runs on a CPU "
                      "(--device cpu)",
                      in_quotes(model)));
    }
    if (!run_.memory.empty() && run_.memory != "DEFAULT") {
      common_.differences.push_back(
          fmt::format("the tool's memory was {}, and the rerun's is the device's", run_.memory));
    }
  }

  const BabelRun& run_;
  Unit unit_;
  std::int64_t bytes_ = 0;
  Timing timing_;
  Claim common_;
};

}  // namespace

int arrays_of(std::string_view kernel) {
  if (kernel == "Copy" || kernel == "Mul" || kernel == "Dot") return 2;
  if (kernel == "Add" || kernel == "Triad") return 3;
  return kernel == "Nstream" ? 4 : 0;
}

std::optional<Unit> unit_from(std::string_view word) {
  static const Pattern unit("(?:max_)?([kmgt])(i?)b");
  const auto parts = unit.match(to_lower(word));
  if (!parts) return std::nullopt;
  const std::size_t power = std::string_view("kmgt").find(parts[1]);
  return Unit{fmt::format("{}{}B/s", std::string_view("KMGT")[power], parts[2]),
              std::pow(parts[2].empty() ? 1000.0 : 1024.0, static_cast<double>(power + 1))};
}

void add_claims(const BabelRun& run, const std::vector<Row>& rows, const std::optional<Unit>& unit,
                Collector& out) {
  BabelRun whole = run;
  if (!may_have_printed(run.command, rows.front(), unit) && run.ranks == 1 && !run.element_bytes) {
    out.notice(rows.front().line, kNotItsCommand);
    whole.command = {};
  }
  // For lines that are cut off.
  if (const Command& command = whole.command; command.is_known()) {
    if (!whole.element_bytes) whole.element_bytes = command.has({"--float"}) ? 4 : 8;
    if (!whole.repeats) whole.repeats = command.count({"-n", "--numtimes"}, kMostRepeats);
  }
  const BabelClaims interpreter(whole, rows, unit);
  out.start_table(run.group);
  for (const Row& row : rows) interpreter.add(row, out);
}

}  // namespace gpubench::claims::babel
