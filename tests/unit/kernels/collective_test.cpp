#include <numeric>

#include "kernels/collective/args.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using CollectiveKernels = OnEachDevice;

// SYCL has no library for a whole collective, so this runs its kernels alone.
TEST_P(CollectiveKernels, FillEveryElementAndCountTheWrongOnes) {
  const collective::Sums sums{
      .count = 301, .first_index = 7, .first_rank = 1, .ranks = 3, .largest_term = 42};
  std::vector<std::uint64_t> values(collective::kLargestValue + 1);
  std::iota(values.begin(), values.end(), 0);
  Buffer encodings = device->upload(*stream, values);
  Buffer elements = device->upload(*stream, std::vector<std::uint16_t>(sums.count));
  Buffer wrong = device->upload(*stream, std::vector<std::uint64_t>(1));
  const auto launch = [&](const char* name) {
    stream->launch(device->load<collective::RangeArgs>(collective_image(), name),
                   {.blocks = 2, .threads = 64},
                   {sums, elements.on(*stream), sizeof(std::uint16_t),
                    encodings.on<std::uint64_t>(*stream), wrong.on<std::uint64_t>(*stream)});
  };
  launch("collective_fill");
  std::vector<std::uint16_t> found = stream->read<std::uint16_t>(elements);
  for (std::int64_t i = 0; i < sums.count; ++i) ASSERT_EQ(found.at(i), sums.at(i)) << i;
  launch("collective_check");
  EXPECT_EQ(stream->read<std::uint64_t>(wrong).front(), 0U);

  found.front() = found.back() = 0;
  elements = device->upload(*stream, found);
  launch("collective_check");
  EXPECT_EQ(stream->read<std::uint64_t>(wrong).front(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Gpu, CollectiveKernels, testing::Values(OnEachDevice::kOnGpu),
                         OnEachDevice::name);

}  // namespace
}  // namespace gpubench::test
