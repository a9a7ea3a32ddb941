#include "model/params.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace gpubench {

std::string to_text(const Value& value) {
  return std::visit([](const auto& held) { return fmt::to_string(held); }, value);
}

Params::Params(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

std::vector<Params::Entry>::const_iterator Params::place_of(std::string_view name) const {
  return std::ranges::partition_point(entries_, [&](const Entry& e) { return e.first < name; });
}

void Params::set(std::string_view name, Value value) {
  const auto place = place_of(name);
  if (place != end() && place->first == name) {
    entries_[place - begin()].second = std::move(value);
  } else {
    entries_.emplace(place, name, std::move(value));
  }
}

void Params::update(const Params& changes) {
  for (const auto& [name, value] : changes) set(name, value);
}

void Params::erase(std::string_view name) {
  if (has(name)) entries_.erase(place_of(name));
}

const Value* Params::find(std::string_view name) const {
  const auto place = place_of(name);
  return place != end() && place->first == name ? &place->second : nullptr;
}

bool Params::is(std::string_view name, std::string_view word) const {
  const auto* text = std::get_if<std::string>(find(name));
  return text != nullptr && *text == word;
}

double Params::real(std::string_view name) const {
  const Value& value = at(name);
  const auto* whole = std::get_if<std::int64_t>(&value);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value);
}

const Value& Params::at(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) throw std::logic_error("no parameter " + std::string(name));
  return *value;
}

}  // namespace gpubench
