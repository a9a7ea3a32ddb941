#include "kernels/user_kernel/python/returned.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <functional>
#include <numeric>

#include "core/parallel.h"
#include "kernels/user_kernel/python/arguments.h"

namespace gpubench::user_kernel::python {
namespace {

[[noreturn]] void reject(const Slot& slot, const std::string& what) {
  throw CaseFailure(Failure::wrong_result, fmt::format("wrong result: for {}, it returned {}",
                                                       in_quotes(slot.argument->name), what));
}

[[noreturn]] void reject_as_other(const Returned& array, const Slot& slot) {
  reject(slot, fmt::format("{} {}, where the suite describes {} {}", printable(array.dtype),
                           array.shape, name_of(slot.type), slot.without_padding().shape));
}

std::int64_t count_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

// The bytes that it covers, from its first element.
struct Extent {
  std::int64_t low = 0;
  std::int64_t high = 0;
  bool is_dense = true;
};

Extent extent_of(const Returned& array, std::int64_t width) {
  Extent extent{.high = width};
  std::int64_t dense_stride = width;
  for (std::size_t axis = array.shape.size(); axis-- > 0; dense_stride *= array.shape[axis]) {
    const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis];
    (reach < 0 ? extent.low : extent.high) += reach;
    if (array.shape[axis] > 1 && array.strides[axis] != dense_stride) extent.is_dense = false;
  }
  return extent;
}

std::int64_t offset_of_element(const Returned& array, std::int64_t index) {
  std::int64_t offset = 0;
  for (std::size_t axis = array.shape.size(); axis-- > 0; index /= array.shape[axis])
    offset += index % array.shape[axis] * array.strides[axis];
  return offset;
}

void gather(const Returned& array, Dtype type, const std::byte* first, Operand& operand) {
  constexpr std::size_t kGatherPiece = 1U << 16U;
  const Slot& slot = operand.slot();
  const std::size_t width = size_of(slot.type);
  const std::size_t columns = slot.padding > 0 ? slot.shape.back() - slot.padding : slot.count;
  Bytes values = operand.read();
  for_each_chunk(count_of(array.shape), kGatherPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::byte* const from = first + offset_of_element(array, static_cast<std::int64_t>(i));
      std::byte* const to = &values[(i + (i / columns * slot.padding)) * width];
      if (type == storage_of(slot.type)) {
        std::memcpy(to, from, width);
      } else {
        store_answer(slot, load_element(type, from), to);
      }
    }
  });
  operand.write(values);
}

}  // namespace

void require_as_described(const Returned& array, const Operand& operand,
                          std::span<Operand* const> all) {
  const Slot& slot = operand.slot();
  const Shape described = slot.without_padding().shape;
  const bool is_one_number = array.shape.empty() && described == Shape{1};
  if (array.dtype != name_of(storage_of(slot.type)) ||
      (array.shape != described && !is_one_number)) {
    reject_as_other(array, slot);
  }
  const auto width = static_cast<std::int64_t>(size_of(slot.type));
  const Extent extent = extent_of(array, width);
  if (extent.high - extent.low < count_of(array.shape) * width)
    reject(slot, "a broadcast view, so most of its elements were never written");
  for (const Operand* other : all) {
    if (other->slot().argument->role != Role::in || !other->holds(array.address)) continue;
    reject(slot, fmt::format("a view of the input {}, so there is no work to time",
                             in_quotes(other->slot().argument->name)));
  }
}

void copy_returned(const Returned& array, Operand& operand, Stream& stream) {
  const Slot& slot = operand.slot();
  const std::optional<Dtype> type = find_enum<Dtype>(array.dtype);
  if (!type || count_of(array.shape) != count_of(slot.without_padding().shape))
    reject_as_other(array, slot);
  const Extent extent = extent_of(array, static_cast<std::int64_t>(size_of(*type)));
  const auto bytes = static_cast<std::size_t>(extent.high - extent.low);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python gives the address as a number.
  std::byte* const low = reinterpret_cast<std::byte*>(array.address) + extent.low;
  Buffer theirs(Buffer::Storage(low, [](std::byte* /*not_ours*/) {}), low, bytes,
                array.is_on_host ? Memory::pageable : Memory::device);
  if (extent.is_dense && *type == storage_of(slot.type) && slot.padding == 0) {
    if (!operand.holds(array.address)) stream.copy_and_wait(operand.place(), theirs, bytes);
  } else if (array.is_on_host) {
    gather(array, *type, low - extent.low, operand);
  } else {
    gather(array, *type, stream.read(theirs).data() - extent.low, operand);
  }
}

}  // namespace gpubench::user_kernel::python
