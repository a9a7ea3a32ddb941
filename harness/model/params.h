// The parameters of one case.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/enum_names.h"

namespace gpubench {

using Value = std::variant<bool, std::int64_t, double, std::string>;

// The value of a parameter that the workload is to choose.
inline constexpr const char* kAuto = "auto";
// In place of a GPU's index: a case for every GPU.
inline constexpr const char* kEach = "each";
// In place of a count of threads: every processor that the process may use.
inline constexpr const char* kAllThreads = "all";

std::string to_text(const Value& value);

// A map, sorted by name. It is flat because a plan may hold a million of them.
class Params {
 public:
  using Entry = std::pair<std::string, Value>;

  Params() = default;
  Params(std::initializer_list<Entry> entries);

  void set(std::string_view name, Value value);
  void update(const Params& changes);
  void erase(std::string_view name);
  void reserve(std::size_t count) { entries_.reserve(count); }
  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] bool is(std::string_view name, std::string_view word) const;

  [[nodiscard]] std::int64_t integer(std::string_view name) const {
    return std::get<std::int64_t>(at(name));
  }
  // Also reads integers: products of sizes are formed in doubles, where they cannot overflow.
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const { return std::get<bool>(at(name)); }
  [[nodiscard]] const std::string& text(std::string_view name) const {
    return std::get<std::string>(at(name));
  }
  template <NamedEnum Enum>
  [[nodiscard]] Enum choice(std::string_view name) const {
    return parse_enum<Enum>(text(name), name);
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Params&) const = default;

 private:
  [[nodiscard]] const Value& at(std::string_view name) const;
  [[nodiscard]] std::vector<Entry>::const_iterator place_of(std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace gpubench
