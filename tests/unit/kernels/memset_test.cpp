#include "kernels/builtin.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using testing::HasSubstr;

class Memset : public OnEachDevice {};

TEST_P(Memset, FillsAnySizeAtAnyAlignment) {
  for (const char* engine : {"copy", "kernel"}) {
    for (const int bytes : {1, 31, 47, 4097, 50'001}) {
      for (const int offset : {0, 1, 17}) {
        verify(memset_workload::workload(),
               {{"bytes", bytes}, {"engine", engine}, {"offset", offset}});
      }
    }
    EXPECT_THAT(
        complaint_without_a_launch(memset_workload::workload(), {{"bytes", 9}, {"engine", engine}}),
        HasSubstr("byte 0 of a 9-byte fill is 0xff, not 0x5a"));
  }
  verify(memset_workload::workload(),
         {{"bytes", 300'007}, {"engine", "kernel"}, {"words_per_thread", 8}, {"blocks", 2}});
}

GPUBENCH_TEST_ON_EACH_DEVICE(Memset);

TEST(MemsetWork, CountsEachByteOnce) {
  const DeviceInfo gpu{.runs_simt = true};
  const Needs needs = memset_workload::workload().needs(
      resolved(memset_workload::workload(), {{"bytes", 1000}}, gpu), gpu);
  EXPECT_EQ(needs.work.counted_bytes(), 1000);
  EXPECT_EQ(needs.work.read_bytes, 0);
}

}  // namespace
}  // namespace gpubench::test
