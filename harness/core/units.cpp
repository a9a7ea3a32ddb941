#include "core/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "core/enum_names.h"
#include "core/errors.h"
#include "core/text.h"

namespace gpubench {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr auto kCountUnits = std::to_array<Unit>(
    {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}});
// Largest first, for exact_bytes.
constexpr auto kBytePrefixes = std::to_array<Unit>({{"TiB", 0x1p40},
                                                    {"TB", 1e12},
                                                    {"GiB", 0x1p30},
                                                    {"GB", 1e9},
                                                    {"MiB", 0x1p20},
                                                    {"MB", 1e6},
                                                    {"KiB", 0x1p10},
                                                    {"kB", 1e3}});
constexpr auto kOtherByteUnits = std::to_array<Unit>({{"", 1},
                                                      {"B", 1},
                                                      {"byte", 1},
                                                      {"bytes", 1},
                                                      {"Ki", 0x1p10},
                                                      {"Mi", 0x1p20},
                                                      {"Gi", 0x1p30},
                                                      {"Ti", 0x1p40}});
// Units in a second, since dividing by these is exact where multiplying by 1e-3 is not.
constexpr auto kTimeUnits = std::to_array<Unit>({{"ns", 1e9},
                                                 {"us", 1e6},
                                                 {"\u00b5s", 1e6},
                                                 {"\u03bcs", 1e6},
                                                 {"ms", 1e3},
                                                 {"s", 1},
                                                 {"sec", 1},
                                                 {"m", 1.0 / 60},
                                                 {"min", 1.0 / 60},
                                                 {"h", 1.0 / 3600}});

struct Quantity {
  long double number = 0;  // Holds every 64-bit integer exactly.
  std::string unit;
};

Quantity parse_quantity(std::string_view text) {
  std::string digits(trim(text));
  std::erase(digits, '_');
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.erase(0, 1);
  const bool hex = to_lower(digits.substr(0, 2)) == "0x";
  const char* const end = digits.data() + digits.size();
  Quantity quantity;
  const auto [rest, error] =
      std::from_chars(digits.data() + (hex ? 2 : 0), end, quantity.number,
                      hex ? std::chars_format::hex : std::chars_format::general);
  if (error == std::errc::result_out_of_range) {
    throw InputError(in_quotes(text) + " is out of range");
  }
  if (error != std::errc() || (hex && digits[2] == '-') ||
      !std::isfinite(static_cast<double>(quantity.number))) {
    throw InputError("expected a finite number, found " + in_quotes(text));
  }
  std::string_view unit(rest, end);
  // Word processors and web pages put a no-break space before a unit.
  if (constexpr std::string_view kNoBreak = "\u00a0"; unit.starts_with(kNoBreak)) {
    unit.remove_prefix(kNoBreak.size());
  }
  quantity.unit = trim(unit);
  if (quantity.unit.find_first_of(",0123456789") == 0) {
    throw InputError(in_quotes(text) + " is not one number; write, for example, 1_000_000 or 1.5");
  }
  return quantity;
}

const Unit* find_unit(std::span<const Unit> units, std::string_view name) {
  const std::string lower = to_lower(name);
  const auto found = std::ranges::find_if(units, [&](const Unit& unit) {
    return unit.name.size() == lower.size() && to_lower(unit.name) == lower;
  });
  return found == units.end() ? nullptr : &*found;
}

[[noreturn]] void wrong_unit(std::string_view text, const Quantity& quantity,
                             std::span<const std::string_view> valid) {
  throw InputError("in " + in_quotes(text) + ": " + unknown_name("unit", quantity.unit, valid));
}

std::int64_t whole_number(long double value, std::string_view text) {
  if (std::abs(value) >= 0x1p62L) throw InputError(in_quotes(text) + " is too large");
  const long double rounded = std::round(value);
  if (std::abs(value - rounded) > std::abs(value) * 1e-17L) {
    throw InputError(fmt::format("{} is not a whole number: it comes to {}", in_quotes(text),
                                 static_cast<double>(value)));
  }
  return static_cast<std::int64_t>(rounded);
}

double finite(long double value, std::string_view text) {
  if (!std::isfinite(static_cast<double>(value))) {
    throw InputError(in_quotes(text) + " is out of range");
  }
  return static_cast<double>(value);
}

double bytes_in_unit(std::string_view text, const Quantity& quantity) {
  const std::string& name = quantity.unit;
  if (name.size() == 1 && find_unit(kBytePrefixes, name + "B") != nullptr) {
    throw InputError(fmt::format("the unit of {} is ambiguous; write {} or {}", in_quotes(text),
                                 find_unit(kBytePrefixes, name + "iB")->name,
                                 find_unit(kBytePrefixes, name + "B")->name));
  }
  const Unit* unit = find_unit(kBytePrefixes, name);
  if (unit != nullptr && name.back() == 'b' && name != to_lower(name)) {
    throw InputError(
        fmt::format("the unit of {} means bits; did you mean '{}'?", in_quotes(text), unit->name));
  }
  if (unit == nullptr) unit = find_unit(kOtherByteUnits, name);
  if (unit == nullptr) {
    wrong_unit(text, quantity, names("KiB", "MiB", "GiB", "TiB", "kB", "MB", "GB", "TB", "B"));
  }
  return unit->factor;
}

std::string three_digits(double value, double base, std::span<const std::string_view> prefixes,
                         std::string_view unit) {
  if (value < 0) return "-" + three_digits(-value, base, prefixes, unit);
  std::size_t step = 0;
  for (; value >= base - 0.5 && step + 1 < prefixes.size(); ++step) value /= base;
  int decimals = 2;
  if (value >= 9.995) decimals = value >= 99.95 ? 0 : 1;
  return fmt::format("{:.{}f} {}{}", value, decimals, prefixes[step], unit);
}

}  // namespace

std::int64_t parse_count(std::string_view text) {
  const Quantity quantity = parse_quantity(text);
  const Unit* unit = find_unit(kCountUnits, quantity.unit);
  if (unit == nullptr) wrong_unit(text, quantity, names("k", "M", "G", "Ki", "Mi", "Gi"));
  return whole_number(quantity.number * unit->factor, text);
}

std::int64_t parse_bytes(std::string_view text) {
  const Quantity quantity = parse_quantity(text);
  return whole_number(quantity.number * bytes_in_unit(text, quantity), text);
}

double parse_bandwidth(std::string_view text) {
  Quantity quantity = parse_quantity(text);
  if (quantity.unit.size() <= 2 || !to_lower(quantity.unit).ends_with("/s")) {
    throw InputError(in_quotes(trim(text)) + " needs a unit of bandwidth, such as GB/s or GiB/s");
  }
  quantity.unit.resize(quantity.unit.size() - 2);
  return finite(quantity.number * bytes_in_unit(text, quantity), text);
}

double parse_flops(std::string_view text) {
  constexpr auto kPrefixes =
      std::to_array<Unit>({{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}});
  const Quantity quantity = parse_quantity(text);
  const std::string unit = to_lower(quantity.unit);
  for (const std::string_view ending : names("flop/s", "flops", "flops/s")) {
    if (!unit.ends_with(ending)) continue;
    if (const Unit* prefix = find_unit(kPrefixes, unit.substr(0, unit.size() - ending.size()))) {
      return finite(quantity.number * prefix->factor, text);
    }
  }
  throw InputError(in_quotes(trim(text)) + " needs a unit such as GFLOP/s or TFLOP/s");
}

double parse_real(std::string_view text) {
  const Quantity quantity = parse_quantity(text);
  if (quantity.unit == "%") return static_cast<double>(quantity.number / 100);
  if (!quantity.unit.empty()) {
    throw InputError("expected a number or a percentage, found " + in_quotes(text));
  }
  return static_cast<double>(quantity.number);
}

double parse_seconds(std::string_view text) {
  const Quantity quantity = parse_quantity(text);
  if (quantity.unit.empty()) {
    throw InputError(
        fmt::format("a time needs a unit: write {0}s or {0}ms", printable(trim(text))));
  }
  const Unit* unit = find_unit(kTimeUnits, quantity.unit);
  if (unit == nullptr) wrong_unit(text, quantity, names("s", "ms", "us", "ns", "min", "h"));
  return finite(static_cast<double>(quantity.number) / unit->factor, text);
}

bool parse_bool(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "yes" || word == "on" || word == "1") return true;
  if (word == "no" || word == "off" || word == "0") return false;
  return choose(text, names("false", "true"), "truth value") == 1;
}

std::string exact_bytes(std::int64_t bytes) {
  for (const Unit& unit : kBytePrefixes) {
    const auto factor = static_cast<std::int64_t>(unit.factor);
    if (bytes != 0 && bytes % factor == 0) return fmt::format("{}{}", bytes / factor, unit.name);
  }
  return std::to_string(bytes);
}

std::string format_bytes(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} B", bytes);
  return three_digits(bytes, 1024, names("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), "B");
}

std::string format_seconds(double seconds) {
  return three_digits(seconds * 1e9, 1000, names("n", "u", "m", ""), "s");
}

std::string format_rate(double per_second, std::string_view unit) {
  return three_digits(per_second, 1000, names("", "k", "M", "G", "T", "P"), unit);
}

std::string format_change(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(std::clamp(seconds, 0.0, 1e15)));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace gpubench
