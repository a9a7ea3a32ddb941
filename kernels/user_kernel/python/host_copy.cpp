#include "kernels/user_kernel/python/host_copy.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"

namespace gpubench::user_kernel::python {
namespace {

constexpr std::size_t kCopyPiece = 1U << 16U;

}  // namespace

HostCopy::HostCopy(Operand& operand, Dtype type)
    : operand_(operand), type_(type), values_(operand.slot().count * size_of(type)) {
  load();
}

void HostCopy::load() {
  const Slot& slot = operand_.slot();
  loaded_ = operand_.read();
  if (type_ != slot.type) {
    Bytes wider(values_.size());
    for_each_chunk(slot.count, kCopyPiece, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        store_element(type_, load_element(slot.type, &loaded_[i * size_of(slot.type)]),
                      &wider[i * size_of(type_)]);
      }
    });
    loaded_.swap(wider);
  }
  std::ranges::copy(loaded_, values_.begin());  // Python's views keep its address.
}

void HostCopy::store() {
  const Slot& slot = operand_.slot();
  if (std::memcmp(values_.data(), loaded_.data(), values_.size()) == 0) return;
  if (type_ == slot.type) {
    operand_.write(values_);
    return;
  }
  Bytes narrow = operand_.read();
  const std::size_t width = size_of(type_);
  for_each_chunk(slot.count, kCopyPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (std::memcmp(&values_[i * width], &loaded_[i * width], width) == 0) continue;
      store_element(slot.type, load_element(type_, &values_[i * width]),
                    &narrow[i * size_of(slot.type)]);
    }
  });
  operand_.write(narrow);
}

}  // namespace gpubench::user_kernel::python
