// What differs between two runs besides their times.
#pragma once

#include <string>
#include <vector>

#include "model/results.h"

namespace gpubench {

struct CaseOf {
  const Results* run = nullptr;
  std::size_t index = 0;

  [[nodiscard]] const Case& item() const { return run->plan.cases[index]; }
  [[nodiscard]] const DeviceInfo& device() const { return run->device_of(item()); }
  [[nodiscard]] const Measurement& measurement() const { return run->measurement_of(index); }
};

// How far a difference reaches.
enum class Effect : std::uint8_t {
  incomparable,  // The times would not mean the same.
  on_case,       // Worth showing beside the case.
  on_run,        // Worth showing once.
};

struct Difference {
  std::string field;
  std::string before;
  std::string after;
  Effect effect = Effect::incomparable;
  std::string sentence;  // In place of the values, where they would mean nothing to a reader.

  // "dtype was bf16, and is now fp16".
  [[nodiscard]] std::string text() const;
};

// Both cases were measured. With `across_devices`, what follows from the device is only shown.
std::vector<Difference> find_differences(CaseOf base, CaseOf fresh, bool across_devices);

}  // namespace gpubench
