#include "workload/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>

#include "core/dtype.h"
#include "core/units.h"
#include "workload/relative_size.h"

namespace gpubench {
namespace {

constexpr std::array kCommonMetrics{&metrics::kBandwidth, &metrics::kTime,
                                    &metrics::kCompute,   &metrics::kShareOfPeak,
                                    &metrics::kHostTime,  &metrics::kFirstCall};

std::string parse_dtype(const ParamSpec& spec, const std::string& name) {
  if (std::ranges::count(kEnumNames<Dtype>, name) > std::ranges::count(spec.choices, name)) {
    throw InputError(
        fmt::format("this workload has no {} (valid: {})", name, fmt::join(spec.choices, ", ")));
  }
  return std::string(spec.choices[choose(name, spec.choices, spec.name)]);
}

Value check_variable(const ParamSpec& spec, std::string_view text) {
  constexpr std::size_t kLongest = 200;
  if (trim(text).empty() || text.size() > kLongest || printable(text) != text) {
    throw InputError(
        fmt::format("{} must be a number, or one line of 1 to {} bytes", spec.name, kLongest));
  }
  return parse_variable(text);
}

}  // namespace

// `2.0` stays real, since as a macro it is not the same as `2`.
Value parse_variable(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "false") return word == "true";
  const bool looks_real = word.find('.') != std::string::npos &&
                          word.find_first_not_of("0123456789.e+-_") == std::string::npos;
  const auto attempt = [&](const auto& parse) -> std::optional<Value> {
    try {
      return parse(text);
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  std::optional<Value> number = looks_real ? std::nullopt : attempt(parse_count);
  if (!number && !looks_real) number = attempt(parse_bytes);
  if (!number) number = attempt(parse_real);
  return number.value_or(std::string(trim(text)));
}

Value ParamSpec::parse_number(std::string_view text) const {
  if (type == ParamType::variable) {
    const Value value = parse_variable(text);
    return std::holds_alternative<std::int64_t>(value) ? value : parse_real(text);
  }
  if (type == ParamType::real) return parse_real(text);
  return type == ParamType::bytes ? parse_bytes(text) : parse_count(text);
}

void ParamSpec::check_range(double number) const {
  if (type == ParamType::variable) return;
  const auto show = [&](double x) {
    return type == ParamType::real ? format(x) : format(static_cast<std::int64_t>(x));
  };
  if (number < least) {
    throw InputError(fmt::format("{} must be at least {}, but is {}{}", name, show(least),
                                 number < 0 ? "negative: " : "", show(number)));
  }
  if (number > most) {
    throw InputError(
        fmt::format("{} must be at most {}, but is {}", name, show(most), show(number)));
  }
}

Value ParamSpec::parse(std::string_view text) const {
  switch (type) {
    case ParamType::variable:
      return check_variable(*this, text);
    case ParamType::boolean:
      return parse_bool(text);
    case ParamType::choice:
      return std::string(choices[choose(text, choices, name)]);
    case ParamType::dtype:
      return parse_dtype(*this, canonical_dtype_name(text));
    case ParamType::file:
      if (text.empty() || text.size() >= PATH_MAX || text.find('\0') != std::string_view::npos) {
        throw InputError(fmt::format("{} must be a path, but is {}", name, in_quotes(text)));
      }
      return std::string(text);
    case ParamType::count:
    case ParamType::bytes:
    case ParamType::real:
      break;
  }
  std::string word = to_lower(trim(text));
  if (fallback == Value(kAuto) && word == kAuto) return kAuto;
  if (names_gpu(role) && word == kEach) return kEach;
  if (std::ranges::count(choices, word) != 0) return word;
  if (type == ParamType::bytes) {
    if (std::optional<std::string> relative = spell_relative_size(text))
      return *std::move(relative);
  }
  Value number = parse_number(text);
  check_range(type == ParamType::real ? std::get<double>(number)
                                      : static_cast<double>(std::get<std::int64_t>(number)));
  return number;
}

std::string ParamSpec::format(const Value& value) const {
  const auto* whole = std::get_if<std::int64_t>(&value);
  return type == ParamType::bytes && whole != nullptr ? exact_bytes(*whole) : to_text(value);
}

const ParamSpec* WorkloadSchema::find(std::string_view param) const {
  auto found = std::ranges::find(params, param, &ParamSpec::name);
  if (found == params.end()) {
    found = std::ranges::find(params, to_lower(param),
                              [](const ParamSpec& spec) { return to_lower(spec.name); });
  }
  return found == params.end() ? nullptr : &*found;
}

std::vector<std::string_view> WorkloadSchema::param_names() const {
  std::vector<std::string_view> all(params.size());
  std::ranges::transform(params, all.begin(), &ParamSpec::name);
  return all;
}

void WorkloadSchema::fill_defaults(Params& written) const {
  written.reserve(params.size());
  for (const ParamSpec& spec : params) {
    if (spec.fallback && !written.has(spec.name)) written.set(spec.name, *spec.fallback);
  }
}

std::vector<const Metric*> WorkloadSchema::expectable_metrics() const {
  std::vector<const Metric*> all(kCommonMetrics.begin(), kCommonMetrics.end());
  for (const Metric& metric : metrics) all.push_back(&metric);
  return all;
}

WorkloadSchema with_variants(WorkloadSchema schema, std::vector<std::string_view> variants) {
  schema.params.push_back(
      {.name = kVariantParam, .type = ParamType::choice, .choices = std::move(variants)});
  if (std::ranges::count(schema.metrics, metrics::kSpeedup) == 0)
    schema.metrics.push_back(metrics::kSpeedup);
  return schema;
}

const Metric* find_metric(const WorkloadSchema* schema, std::string_view key) {
  for (const Metric* metric : kCommonMetrics) {
    if (metric->key_in_expect == key) return metric;
  }
  if (schema == nullptr) return nullptr;
  const auto own = std::ranges::find(schema->metrics, key, &Metric::key_in_expect);
  return own == schema->metrics.end() ? nullptr : &*own;
}

}  // namespace gpubench
