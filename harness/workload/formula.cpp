#include "workload/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "workload/schema.h"

namespace gpubench {
namespace {

constexpr auto kFunctions = names("ceil_div", "round_up", "min", "max", "sizeof");
constexpr int kDeepestNesting = 64;

// Variables are NaN while only the syntax is checked.
struct Term {
  Number value = std::numeric_limits<Number>::quiet_NaN();
  bool whole = true;
};

Term term_of(const Value& value, std::string_view name) {
  if (const auto* flag = std::get_if<bool>(&value)) return {.value = *flag ? 1.0L : 0.0L};
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return {static_cast<Number>(*whole)};
  if (const auto* real = std::get_if<double>(&value)) return {.value = *real, .whole = false};
  throw InputError(fmt::format("{} is {}, which is not a number", name, in_quotes(to_text(value))));
}

class Parser {
 public:
  // Null for a variable whose value is not known yet.
  using Lookup = std::function<const Value*(const std::string& name)>;

  Parser(std::string_view text, Division division, Lookup look_up)
      : rest_(text), division_(division), look_up_(std::move(look_up)) {}

  Number run() {
    const Term result = shift();
    if (!trim(rest_).empty()) expected("an operator");
    return result.value;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    const std::string_view rest = trim(rest_);
    throw InputError(
        fmt::format("expected {} at {}", what, rest.empty() ? "the end" : in_quotes(rest)));
  }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void require(std::string_view token) {
    if (!accept(token)) expected(in_quotes(token));
  }

  static Number quotient(Term left, Term right) {
    if (right.value == 0) throw InputError("it divides by zero");
    return left.value / right.value;
  }

  Term shift() {
    Term left = sum();
    while (true) {
      const bool up = accept("<<");
      if (!up && !accept(">>")) return left;
      const Term right = sum();
      if (!left.whole || !right.whole || right.value < 0 || right.value > 63) {
        throw InputError("a shift needs whole numbers, and a count from 0 to 63");
      }
      left.value = std::floor(left.value * std::exp2(up ? right.value : -right.value));
    }
  }

  Term sum() {
    Term left = product();
    while (true) {
      const bool plus = accept("+");
      if (!plus && !accept("-")) return left;
      const Term right = product();
      left = {left.value + (plus ? right.value : -right.value), left.whole && right.whole};
    }
  }

  Term product() {
    Term left = factor();
    while (true) {
      if (accept("*")) {
        const Term right = factor();
        left = {left.value * right.value, left.whole && right.whole};
      } else if (accept("/")) {
        const Term right = factor();
        const bool whole = left.whole && right.whole && division_ == Division::whole;
        left = {whole ? std::trunc(quotient(left, right)) : quotient(left, right), whole};
      } else if (accept("%")) {
        const Term right = factor();
        left = {left.value - (std::trunc(quotient(left, right)) * right.value),
                left.whole && right.whole};
      } else {
        return left;
      }
    }
  }

  Term factor() {
    if (++depth_ > kDeepestNesting) throw InputError("it is nested too deeply");
    Term term;
    if (accept("-")) {
      term = factor();
      term.value = -term.value;
    } else if (accept("(")) {
      term = shift();
      require(")");
    } else if (!rest_.empty() && (is_digit(rest_.front()) || rest_.front() == '.')) {
      term = number();
    } else {
      term = named();
    }
    --depth_;
    return term;
  }

  std::string take(std::size_t length) {
    std::string token(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return token;
  }

  std::string word() {
    rest_ = trim(rest_);
    const std::size_t length = std::ranges::find_if_not(rest_, is_word) - rest_.begin();
    if (length == 0) expected("a number or a name");
    return take(length);
  }

  Term number() {
    const bool hex = to_lower(rest_.substr(0, 2)) == "0x";
    const auto continues = [&](std::size_t at) {
      const char c = rest_[at];
      if (is_word(c) || c == '.') return true;
      return !hex && (c == '-' || c == '+') && (rest_[at - 1] == 'e' || rest_[at - 1] == 'E');
    };
    std::size_t length = 1;
    while (length < rest_.size() && continues(length)) ++length;
    std::string token = take(length);
    token.erase(token.find_last_not_of(hex ? "uUlL" : "uUlLfF") + 1);  // C's suffixes.
    const Value value = parse_variable(token);
    if (std::holds_alternative<std::string>(value)) {
      throw InputError(in_quotes(token) + " is not a number");
    }
    return term_of(value, token);
  }

  Term named() {
    const std::string name = word();
    if (name == "true" || name == "false") return term_of(name == "true", name);
    if (!accept("(")) {
      const Value* value = look_up_(name);
      return value != nullptr ? term_of(*value, name) : Term{};
    }
    const std::string_view function = kFunctions.at(choose(name, kFunctions, "function"));
    const Term result = function == "sizeof" ? size_of_type() : call(function);
    require(")");
    return result;
  }

  Term size_of_type() {
    std::string type = word();
    if (to_lower(type) == "dtype") {
      const Value* value = look_up_("dtype");
      if (value == nullptr) return {};
      type = to_text(*value);
    }
    return {static_cast<Number>(size_of(parse_type_name(type)))};
  }

  Term call(std::string_view function) {
    const Term left = shift();
    require(",");
    const Term right = shift();
    const bool whole = left.whole && right.whole;
    if (function == "min") return {std::min(left.value, right.value), whole};
    if (function == "max") return {std::max(left.value, right.value), whole};
    const Number parts = std::ceil(quotient(left, right));
    return function == "ceil_div" ? Term{parts} : Term{parts * right.value, right.whole};
  }

  std::string_view rest_;
  Division division_;
  Lookup look_up_;
  int depth_ = 0;
};

}  // namespace

std::vector<std::string> Formula::variables() const {
  std::vector<std::string> found;
  Parser(text, Division::whole, [&](const std::string& name) -> const Value* {
    found.push_back(name);
    return nullptr;
  }).run();
  return found;
}

Number Formula::evaluate(const Params& params, const DeviceInfo& device, Division division) const {
  const Params facts{{"warp_size", std::int64_t{device.warp_size}},
                     {"multiprocessors", std::int64_t{device.processors}}};
  const auto look_up = [&](const std::string& name) {
    const Value* value = params.has(name) ? params.find(name) : facts.find(name);
    if (value == nullptr) throw InputError(name + " has no value in one of the cases");
    return value;
  };
  Number result = 0;
  try {
    result = Parser(text, division, look_up).run();
  } catch (const InputError& error) {
    refuse(error.what());
  }
  if (!std::isfinite(static_cast<double>(result))) refuse("it is too large");
  return result;
}

std::int64_t Formula::whole(const Params& params, const DeviceInfo& device, std::int64_t least,
                            std::int64_t most) const {
  const Number result = evaluate(params, device, Division::whole);
  if (result != std::trunc(result) || result < least || result > most) {
    refuse(fmt::format("it must be a whole number from {} to {}, but comes to {}", least, most,
                       static_cast<double>(result)));
  }
  return static_cast<std::int64_t>(result);
}

void Formula::refuse(const std::string& problem) const {
  throw InputError(fmt::format("{}: in {}: {}", where, in_quotes(text), problem));
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word);
}

}  // namespace gpubench
