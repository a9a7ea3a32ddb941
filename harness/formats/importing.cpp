#include "formats/importing.h"

#include <fmt/format.h>

#include <cmath>

#include "formats/readers.h"

namespace gpubench {

Results imported_results(std::string_view tool) {
  return {.context = {.tool = std::string(tool)}, .complete = true};
}

Case imported_case(std::string id, std::string benchmark, Params params) {
  return {.id = std::move(id),
          .benchmark = std::move(benchmark),
          .requested = params,
          .params = std::move(params),
          .measure = {.statistic = Statistic::mean, .rounds = 1},
          .threshold = kDefaultThreshold};
}

Measurement measurement_of_means(Case& item, std::span<const double> means) {
  Measurement measurement;
  for (const double seconds : means) {
    if (std::isnan(seconds) || seconds < kShortestSample || seconds > kLongestSample) {
      set_status(item, Status::skipped, "no_time",
                 std::isnan(seconds)
                     ? "the file holds no time for it"
                     : fmt::format("its time is {} s, which cannot be true", seconds));
      return {};
    }
    measurement.rounds.push_back({.samples = {seconds}, .method = {.timer = item.measure.timer}});
  }
  item.measure.rounds = static_cast<int>(means.size());
  return measurement;
}

std::optional<Scatter> scatter_of(double samples, double relative_deviation) {
  const bool usable = samples >= 2 && samples < 0x1p63 && relative_deviation >= 0 &&
                      relative_deviation <= kMostWork;
  if (!usable) return std::nullopt;
  return Scatter{static_cast<std::int64_t>(samples), relative_deviation};
}

double bytes_from_rate(double bytes_per_s, double seconds) {
  const double bytes = bytes_per_s * seconds;
  if (std::isnan(bytes) || bytes <= 0 || bytes > kMostWork) return 0;
  // Undoes the rounding of the rate, so that two runs agree on the work.
  constexpr double kRounding = 1e-9;
  return std::abs(bytes - std::round(bytes)) < kRounding * bytes ? std::round(bytes) : bytes;
}

void set_status(Case& item, Status status, Code code, std::string message) {
  item.status = status;
  item.reason = {code, message.empty() ? "the file gives no reason" : std::move(message)};
}

void append_case(Results& results, Case item, Measurement measurement) {
  if (const std::vector<Case>& earlier = results.plan.cases; !earlier.empty()) {
    item.entry = earlier.back().entry + (earlier.back().benchmark == item.benchmark ? 0 : 1);
  }
  results.plan.cases.push_back(std::move(item));
  results.measurements.push_back(std::move(measurement));
}

}  // namespace gpubench
