// NVML's counters of energy and errors. A card has none unless a test asks for them.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "api/nvml/abi.h"
#include "model/machine.h"

namespace standin::nvml {
namespace {

// The file of that name in STANDIN_NVML_ERRORS lists its values. Each reading takes the next, in
// whichever process, and the last one stays.
template <class Count>
Status GiveNext(const char* name, Count* count) {
  const char* const folder = std::getenv("STANDIN_NVML_ERRORS");
  if (folder == nullptr) return kNotSupported;
  const std::filesystem::path path = std::filesystem::path(folder) / name;
  std::ifstream in(path);
  *count = 0;
  in >> *count >> std::ws;
  if (std::string rest; std::getline(in, rest)) std::ofstream(path) << rest;
  return kSuccess;
}

struct FieldValue {
  unsigned field;
  unsigned scope;
  std::int64_t timestamp;
  std::int64_t latency;
  int type;
  Status status;
  std::uint64_t value;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// STANDIN_NVML_WATTS for each modelled second, in whole millijoules.
Status nvmlDeviceGetTotalEnergyConsumption(const Device* device, std::uint64_t* millijoules) {
  const char* const watts = std::getenv("STANDIN_NVML_WATTS");
  if (watts == nullptr) return kNotSupported;
  const std::scoped_lock guard(GetMachine().lock);
  *millijoules = static_cast<std::uint64_t>(std::strtod(watts, nullptr) *
                                            std::ranges::max(device->engine_free_ns) / 1e6);
  return kSuccess;
}

Status nvmlDeviceGetTotalEccErrors(const Device* /*device*/, int kind, int /*since*/,
                                   std::uint64_t* count) {
  return GiveNext(kind == 0 ? "corrected" : "uncorrected", count);
}

Status nvmlDeviceGetRemappedRows(const Device* /*device*/, unsigned* corrected,
                                 unsigned* uncorrected, unsigned* pending, unsigned* failed) {
  *corrected = *pending = *failed = 0;
  return GiveNext("remapped", uncorrected);
}

Status nvmlDeviceGetPcieReplayCounter(const Device* /*device*/, unsigned* count) {
  return GiveNext("replays", count);
}

// Only NVML_FI_DEV_NVLINK_ERROR_DL_CRC, on 18 links.
Status nvmlDeviceGetFieldValues(const Device* /*device*/, int count, FieldValue* values) {
  constexpr int kWideUnsigned = 3;
  for (FieldValue* each = values; each < values + count; ++each) {
    each->type = kWideUnsigned;
    each->status =
        each->field == 163 && each->scope < 18 ? GiveNext("crc", &each->value) : kNotSupported;
  }
  return kSuccess;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace standin::nvml
