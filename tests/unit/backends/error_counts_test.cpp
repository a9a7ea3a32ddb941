#include "backends/error_counts.h"

#include <fstream>

#include "core/temporary_folder.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

TEST(KernelErrorCounts, AddUpAerAndEachOfAmdsBlocks) {
  const TemporaryFolder root;
  const std::filesystem::path card = root.path() / "sys/bus/pci/devices/0000:3b:00.0";
  EXPECT_EQ(read_kernel_error_counts("0000:3B:00.0", root.path()), Counters{});

  std::filesystem::create_directories(card / "ras");
  for (const auto& [file, text] : std::map<std::string, std::string>{
           {"aer_dev_correctable", "RxErr 2\nBadTLP 1\nTOTAL_ERR_COR 3\n"},
           {"aer_dev_nonfatal", "Undefined 0\nTOTAL_ERR_NONFATAL 1\n"},
           {"aer_dev_fatal", "Receiver Overflow  0\nTOTAL_ERR_FATAL 4\n"},
           {"pcie_replay_count", "6\n"},
           {"ras/umc_err_count", "ue: 1\nce: 20\nde: 2\n"},
           {"ras/aca_gfx", "ue: 0\nce: 2\n"},
           {"ras/sdma_err_count", "Query currently inaccessible\n"},
           {"ras/xgmi_wafl_err_count", "ue: 0\nce: 7\n"},
           {"ras/gpu_vram_bad_pages",
            "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P\n"}}) {
    std::ofstream(card / file) << text;
  }
  EXPECT_EQ(read_kernel_error_counts("0000:3B:00.0", root.path()),
            (Counters{{"ecc_corrected", 22},
                      {"ecc_uncorrected", 3},
                      {"pcie_corrected", 3},
                      {"pcie_replays", 6},
                      {"pcie_uncorrected", 5},
                      {"retired_pages", 2},
                      {"xgmi_corrected", 7},
                      {"xgmi_uncorrected", 0}}));
}

}  // namespace
}  // namespace gpubench::test
