#include "suite/axis_reader.h"

#include <fmt/format.h>

#include <cmath>

#include "core/units.h"

namespace gpubench {
namespace {

using yaml::Kind;
using yaml::Node;

long double number_in(const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(&value);
  return whole != nullptr ? static_cast<long double>(*whole) : std::get<double>(value);
}

class AxisReader {
 public:
  AxisReader(const yaml::Document& document, const ParamSpec& spec, std::int64_t& budget)
      : document_(document), spec_(spec), budget_(budget) {}

  void read(const Node& node) {
    if (node.kind == Kind::list) {
      if (node.entries.empty()) {
        document_.refuse(
            node, fmt::format("the list for {} is empty, which would leave no case", spec_.name));
      }
      for (const yaml::Entry& item : node.entries) read(*item.value);
    } else if (node.kind == Kind::mapping && spec_.is_number()) {
      read_range(node);
    } else {
      spend(node, 1);
      values_.push_back(
          document_.read(node, spec_.name, [&](const auto& text) { return spec_.parse(text); }));
    }
  }

  std::vector<Value> take() { return std::move(values_); }

 private:
  void spend(const Node& node, long double count) {
    if (count + static_cast<long double>(values_.size()) > kMostCases || count > budget_) {
      document_.refuse(node, fmt::format("{} takes the suite over the limit of {} cases",
                                         spec_.name, kMostCases));
    }
    budget_ -= static_cast<std::int64_t>(count);
  }

  [[nodiscard]] long double bound(const Node& range, const char* key) const {
    const Node* node = range.find(key);
    if (node == nullptr) document_.refuse(range, fmt::format("a range needs '{}'", key));
    return document_.read(*node, key, [&](const std::string& text) {
      const long double number = number_in(spec_.parse_number(text));
      spec_.check_range(static_cast<double>(number));
      return number;
    });
  }

  void read_range(const Node& range) {
    document_.expect_keys(range, names("from", "to", "times", "step"), "a range");
    const long double from = bound(range, "from");
    const long double to = bound(range, "to");
    if (to < from) document_.refuse(*range.find("to"), "a range's 'to' is below its 'from'");
    const Node* times = range.find("times");
    const Node* step = range.find("step");
    if ((times == nullptr) == (step == nullptr)) {
      document_.refuse(range, "a range needs one of 'times' and 'step'");
    }
    // Forgives the rounding in 0.1 + 0.1 + 0.1, which should reach 0.3.
    constexpr long double kSlack = 1e-12L;
    if (step != nullptr) {
      const long double stride = number_in(document_.read(
          *step, "step", [&](const auto& text) { return spec_.parse_number(text); }));
      if (stride <= 0) document_.refuse(*step, "a range's 'step' must be above zero");
      append(range, ((to - from) / stride) + kSlack, to,
             [&](long double i) { return from + (i * stride); });
    } else {
      const long double factor = document_.read(*times, "times", parse_real);
      if (factor <= 1) document_.refuse(*times, "a range's 'times' must be above 1");
      if (from <= 0)
        document_.refuse(*range.find("from"), "a range with 'times' must start above zero");
      append(range, (std::log(to / from) / std::log(factor)) + kSlack, to,
             [&](long double i) { return from * std::pow(factor, i); });
    }
  }

  template <typename Term>
  void append(const Node& range, long double last, long double to, const Term& term) {
    spend(range, std::floor(last) + 1);
    for (std::int64_t i = 0; i <= static_cast<std::int64_t>(last); ++i) {
      const long double exact = term(static_cast<long double>(i));
      if (spec_.type == ParamType::real) {
        values_.emplace_back(parse_real(fmt::format("{:.12g}", static_cast<double>(exact))));
      } else if (const Value whole = std::int64_t{std::llround(exact)};
                 number_in(whole) <= to && (i == 0 || whole != values_.back())) {
        values_.push_back(whole);  // A small factor gives some integers twice.
      }
    }
  }

  const yaml::Document& document_;
  const ParamSpec& spec_;
  std::int64_t& budget_;
  std::vector<Value> values_;
};

}  // namespace

Axis read_axis(const yaml::Document& document, const Node& node, const ParamSpec& spec,
               std::int64_t& budget) {
  AxisReader reader(document, spec, budget);
  reader.read(node);
  return {.spec = &spec, .values = reader.take(), .where = document.where(node)};
}

}  // namespace gpubench
