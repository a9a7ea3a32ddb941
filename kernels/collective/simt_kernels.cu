// Buffers of many gigabytes on every GPU are filled and checked where they are.
#include "device/simt.h"
#include "kernels/collective/args.h"

namespace gpubench::collective {

template <typename Visit>
GPUBENCH_DEVICE void for_each_element(const RangeArgs& args, const Visit& visit) {
  for (std::int64_t i = simt::thread_index(); i < args.sums.count; i += simt::thread_count()) {
    const std::uint64_t right = args.encodings[args.sums.at(i)];
    if (args.width == 1) visit(static_cast<std::uint8_t*>(args.elements)[i], right);
    if (args.width == 2) visit(static_cast<std::uint16_t*>(args.elements)[i], right);
    if (args.width == 4) visit(static_cast<std::uint32_t*>(args.elements)[i], right);
    if (args.width == 8) visit(static_cast<std::uint64_t*>(args.elements)[i], right);
  }
}

GPUBENCH_DEVICE void fill(const RangeArgs& args) {
  for_each_element(args, [](auto& element, std::uint64_t right) { element = right; });
}

GPUBENCH_DEVICE void check(const RangeArgs& args) {
  std::uint64_t wrong = 0;
  for_each_element(args,
                   [&](auto element, std::uint64_t right) { wrong += element != right ? 1 : 0; });
  if (wrong != 0) simt::atomic_add(args.wrong, wrong);
}

GPUBENCH_KERNEL(collective_fill, RangeArgs, fill)
GPUBENCH_KERNEL(collective_check, RangeArgs, check)

}  // namespace gpubench::collective
