#include "suite/expect_index.h"

#include <algorithm>
#include <set>

namespace gpubench {
namespace {

bool allows_any(const Axis& axis) {
  return names_gpu(axis.spec->role) && std::ranges::binary_search(axis.values, Value(kEach));
}

bool matches(const ExpectEntry& entry, const CaseValues& values) {
  return std::ranges::all_of(entry.where, [&](const Axis& axis) {
    const auto [value, is_open] = values(*axis.spec);
    return is_open || (value != nullptr &&
                       (allows_any(axis) || std::ranges::binary_search(axis.values, *value)));
  });
}

// Those with one value, and the longest of the others. An entry is then filed no more often than it
// has values, where all its axes would multiply.
std::vector<const Axis*> axes_to_file_under(const ExpectEntry& entry,
                                            const std::vector<const ParamSpec*>& open) {
  std::vector<const Axis*> axes;
  const Axis* longest = nullptr;
  for (const Axis& axis : entry.where) {
    if (allows_any(axis) || std::ranges::count(open, axis.spec) != 0) continue;
    if (axis.values.size() == 1) {
      axes.push_back(&axis);
    } else if (longest == nullptr || axis.values.size() > longest->values.size()) {
      longest = &axis;
    }
  }
  std::ranges::sort(axes, {}, &Axis::spec);
  if (longest != nullptr) axes.push_back(longest);
  return axes;
}

}  // namespace

ExpectIndex::ExpectIndex(Entries entries)
    : entries_(std::move(entries)), struck_off_(entries_.size()) {
  std::set<const ParamSpec*> named;
  for (const ExpectEntry* entry : entries_) {
    for (const Axis& axis : entry->where) named.insert(axis.spec);
  }
  specs_.assign(named.begin(), named.end());
}

ExpectIndex::Table ExpectIndex::table_without(const Specs& open) const {
  Table table;
  for (std::size_t number = 0; number < entries_.size(); ++number) {
    const std::vector<const Axis*> axes = axes_to_file_under(*entries_[number], open);
    Specs specs;
    std::vector<Value> key;
    for (const Axis* axis : axes) {
      specs.push_back(axis->spec);
      key.push_back(axis->values.front());
    }
    auto& by_values = table[specs];
    by_values[key].push_back(number);
    for (std::size_t i = 1; !axes.empty() && i < axes.back()->values.size(); ++i) {
      key.back() = axes.back()->values[i];
      by_values[key].push_back(number);
    }
  }
  return table;
}

std::vector<ExpectIndex::Numbers*> ExpectIndex::candidates(const CaseValues& values) {
  Specs open = specs_;
  std::erase_if(open, [&](const ParamSpec* spec) { return !values(*spec).is_open; });
  const auto [table, is_new] = tables_.try_emplace(open);
  if (is_new) table->second = table_without(open);

  std::vector<Numbers*> lists;
  for (auto& [specs, by_values] : table->second) {
    std::vector<Value> key;
    for (const ParamSpec* spec : specs) {
      if (const Value* value = values(*spec).value) key.push_back(*value);
    }
    if (const auto found = by_values.find(key); found != by_values.end()) {
      lists.push_back(&found->second);
    }
  }
  return lists;
}

ExpectIndex::Entries ExpectIndex::find(const CaseValues& values, std::size_t most) {
  Numbers numbers;
  for (const Numbers* list : candidates(values)) {
    const std::size_t enough = numbers.size() + most;
    for (auto number = list->begin(); number != list->end() && numbers.size() < enough; ++number) {
      if (matches(*entries_[*number], values)) numbers.push_back(*number);
    }
  }
  std::ranges::sort(numbers);
  Entries found(std::min(numbers.size(), most));
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = entries_[numbers[i]];
  return found;
}

void ExpectIndex::strike_off(const CaseValues& values) {
  for (Numbers* list : candidates(values)) {
    std::erase_if(*list, [&](std::size_t number) {
      if (!struck_off_[number] && !matches(*entries_[number], values)) return false;
      struck_off_[number] = true;
      return true;
    });
  }
}

ExpectIndex::Entries ExpectIndex::remaining() const {
  Entries rest;
  for (std::size_t number = 0; number < entries_.size(); ++number) {
    if (!struck_off_[number]) rest.push_back(entries_[number]);
  }
  return rest;
}

}  // namespace gpubench
