#include "kernels/user_kernel/python/host_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"

namespace gpubench::user_kernel::python {
namespace {

constexpr std::size_t kCopyPiece = 1U << 16U;

}  // namespace

void store_answer(const Slot& slot, Number value, std::byte* to) {
  if (is_floating(slot.type) || can_hold(slot.type, value)) {
    store_element(slot.type, value, to);
    if (!std::isfinite(value) || std::isfinite(load_element(slot.type, to))) return;
  }
  throw CaseFailure(Failure::wrong_result,
                    fmt::format("wrong result: {} should have the value {}, which {} cannot hold",
                                in_quotes(slot.argument->name), value, name_of(slot.type)));
}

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
      store_answer(slot, load_element(type_, &values_[i * width]), &narrow[i * size_of(slot.type)]);
    }
  });
  operand_.write(narrow);
}

}  // namespace gpubench::user_kernel::python
