#include "model/expectation.h"

#include <fmt/format.h>

#include <cmath>

#include "core/units.h"
#include "model/metric.h"

namespace gpubench {
namespace {

double parse_figure(const Metric& metric, std::string_view text) {
  const double figure = parse_metric(metric, text);
  if (figure <= 0) throw InputError(in_quotes(trim(text)) + " must be above zero");
  return figure;
}

std::optional<Expectation> parse_bound(const Metric& metric, std::string_view text) {
  constexpr auto kSigns = names(">=", "\u2265", ">", "<=", "\u2264", "<");
  for (std::size_t i = 0; i < kSigns.size(); ++i) {
    if (!text.starts_with(kSigns.at(i))) continue;
    const bool floor = i < kSigns.size() / 2;
    double limit = parse_figure(metric, text.substr(kSigns.at(i).size()));
    if (kSigns.at(i).size() == 1) limit = std::nextafter(limit, floor ? HUGE_VAL : 0);
    return floor ? Expectation{.low = limit} : Expectation{.high = limit};
  }
  return std::nullopt;
}

std::optional<Expectation> parse_range(const Metric& metric, std::string_view text) {
  for (const std::string_view sign : names("+-", "+/-", "\u00b1")) {
    const std::size_t at = text.find(sign);
    if (at == std::string_view::npos) continue;
    const double centre = parse_figure(metric, text.substr(0, at));
    const std::string_view rest = trim(text.substr(at + sign.size()));
    const double reach =
        rest.ends_with('%') ? centre * parse_real(rest) : parse_figure(metric, rest);
    if (reach <= 0 || reach >= centre) {
      throw InputError(
          fmt::format("the tolerance {} must be above zero and below 100%", in_quotes(rest)));
    }
    return Expectation{.low = centre - reach, .high = centre + reach};
  }
  return std::nullopt;
}

}  // namespace

Expectation parse_expectation(const Metric& metric, std::string_view text) {
  text = trim(text);
  std::optional<Expectation> expectation = parse_bound(metric, text);
  if (!expectation) expectation = parse_range(metric, text);
  if (!expectation) {
    parse_figure(metric, text);
    throw InputError(
        fmt::format(R"(say how it is meant: ">= {0}", "<= {0}" or "{0} +- 10%")", printable(text)));
  }
  expectation->metric = metric.key_in_expect;
  expectation->text = text;
  return *expectation;
}

}  // namespace gpubench
