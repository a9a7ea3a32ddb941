#include "suite/range.h"

#include <fmt/format.h>

#include <cmath>

#include "core/units.h"
#include "workload/relative_size.h"

namespace gpubench {
namespace {

constexpr std::string_view kTo = " to ";
constexpr std::string_view kTimes = " times ";
constexpr std::string_view kStep = " step ";

}  // namespace

long double Range::count() const {
  // Forgives the rounding in 0.1 + 0.1 + 0.1, which should reach 0.3.
  constexpr long double kSlack = 1e-12L;
  return std::floor((geometric ? std::log(to / from) / std::log(stride) : (to - from) / stride) +
                    kSlack) +
         1;
}

std::vector<Value> Range::values(ParamType type) const {
  std::vector<Value> all;
  const auto terms = static_cast<std::int64_t>(count());
  for (std::int64_t term = 0; term < terms; ++term) {
    const auto i = static_cast<long double>(term);
    const long double exact = geometric ? from * std::pow(stride, i) : from + (i * stride);
    if (type == ParamType::real) {
      all.emplace_back(parse_real(fmt::format("{:.12g}", static_cast<double>(exact))));
    } else if (const Value whole = std::int64_t{std::llround(exact)};
               std::round(exact) <= to && (all.empty() || whole != all.back())) {
      all.push_back(whole);
    }
  }
  return all;
}

std::string RelativeRange::text() const {
  return fmt::format("{}{}{}{}{}", from, kTo, to, geometric ? kTimes : kStep, stride);
}

std::optional<RelativeRange> RelativeRange::from_text(const std::string& text) {
  const bool geometric = text.find(kTimes) != std::string::npos;
  const std::string_view word = geometric ? kTimes : kStep;
  const std::size_t first = text.find(kTo);
  const std::size_t second = text.find(word);
  if (first == std::string::npos || second == std::string::npos) return std::nullopt;
  return RelativeRange{.from = text.substr(0, first),
                       .to = text.substr(first + kTo.size(), second - first - kTo.size()),
                       .stride = text.substr(second + word.size()),
                       .geometric = geometric};
}

Range RelativeRange::on(const DeviceInfo& device) const {
  const auto size = [&](const std::string& text) {
    return static_cast<long double>(size_on(device, text));
  };
  const Range range{.from = size(from),
                    .to = size(to),
                    .stride = geometric ? parse_real(stride) : size(stride),
                    .geometric = geometric};
  if (range.to < range.from) {
    throw InputError(fmt::format("on {}, {} is below {}, so the range is empty", device.id,
                                 in_quotes(to), in_quotes(from)));
  }
  return range;
}

bool stands_for_several(const ParamSpec& spec, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return false;
  if (names_gpu(spec.role)) return *text == kEach;
  return spec.type == ParamType::bytes && RelativeRange::from_text(*text);
}

}  // namespace gpubench
