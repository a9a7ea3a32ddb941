#include "backends/error_counts.h"

#include <fstream>
#include <map>

#include "backends/pci.h"

namespace gpubench {
namespace {

// Each line of such a file is a label and a number.
void add_labelled(Counters& counts, const std::filesystem::path& file,
                  const std::map<std::string, std::string>& names_by_label) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    const auto name = names_by_label.find(line.substr(0, line.find(' ')));
    if (name != names_by_label.end())
      counts[name->second] += std::strtod(&line[name->first.size()], nullptr);
  }
}

// amdgpu has a file for each block of the chip, named in one of two ways. A deferred error is an
// uncorrected one in data that nothing has read yet.
void add_ras_counts(Counters& counts, const std::filesystem::path& folder) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.ends_with("_err_count") && !name.starts_with("aca_")) continue;
    const std::string part = name.find("xgmi") != std::string::npos ? "xgmi" : "ecc";
    add_labelled(counts, entry.path(),
                 {{"ce:", part + "_corrected"},
                  {"ue:", part + "_uncorrected"},
                  {"de:", part + "_uncorrected"}});
  }
  std::ifstream pages(folder / "gpu_vram_bad_pages");
  if (!pages) return;
  double& retired = counts["retired_pages"];
  for (std::string line; std::getline(pages, line);) retired += line.starts_with("0x") ? 1 : 0;
}

}  // namespace

Counters read_kernel_error_counts(const std::string& pci_address,
                                  const std::filesystem::path& root) {
  Counters counts;
  const std::filesystem::path card = pci_folder(pci_address, root);
  add_labelled(counts, card / "aer_dev_correctable", {{"TOTAL_ERR_COR", "pcie_corrected"}});
  add_labelled(counts, card / "aer_dev_nonfatal", {{"TOTAL_ERR_NONFATAL", "pcie_uncorrected"}});
  add_labelled(counts, card / "aer_dev_fatal", {{"TOTAL_ERR_FATAL", "pcie_uncorrected"}});
  if (double replays = 0; std::ifstream(card / "pcie_replay_count") >> replays)
    counts["pcie_replays"] = replays;
  add_ras_counts(counts, card / "ras");
  return counts;
}

}  // namespace gpubench
