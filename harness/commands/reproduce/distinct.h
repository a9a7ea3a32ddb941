// A list without repeats, in the order in which its items first came.
#pragma once

#include <set>
#include <vector>

namespace gpubench::reproduce {

template <typename T>
class Distinct {
 public:
  void add(const T& item) {
    if (seen_.insert(item).second) items_.push_back(item);
  }
  [[nodiscard]] const std::vector<T>& items() const { return items_; }

 private:
  std::set<T> seen_;
  std::vector<T> items_;
};

}  // namespace gpubench::reproduce
