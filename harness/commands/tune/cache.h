// The file in which tuners store their choices, for `run --tuned` and for applications.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/case.h"
#include "suite/suite.h"

namespace gpubench::tune {

struct DeviceModel {
  std::string name;
  std::string backend;
  std::string arch;
  int processors = 0;  // A partition of a GPU keeps the name of the whole.
  int warp_size = 0;

  bool operator==(const DeviceModel&) const = default;
};

struct Entry {
  // The key.
  std::string benchmark;
  std::string workload;
  Params params;
  std::string source_hash;
  DeviceModel device;

  Params choice;
  std::vector<Params> ties;
  double seconds = 0;
  bool verified = false;
  std::string driver;
  TimerKind timer = TimerKind::event;
  std::string date;

  // The key less the source, which entries for other code of the same case share.
  [[nodiscard]] std::string case_key() const;
};

// With the key and the driver. `build` stands for the source of a built-in workload.
Entry entry_for(const Benchmark& benchmark, const Case& item, const DeviceInfo& device,
                const std::string& build);

// Throws InputError, also if the file is absent.
std::vector<Entry> read_cache(const std::filesystem::path& path);
// Throws InputError unless `store` could be expected to succeed.
void check_cache(const std::filesystem::path& path);
// Replaces the entries with their keys, and keeps what other tuners store meanwhile. Throws
// InputError and CouldNotTell.
void store(const std::filesystem::path& path, std::span<const Entry> fresh);

}  // namespace gpubench::tune
