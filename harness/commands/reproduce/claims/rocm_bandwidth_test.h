// A run of rocm-bandwidth-test, as it was printed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/matrix.h"

namespace gpubench::claims::rocm {

inline constexpr int kDecimals = 3;
inline constexpr int kOldDecimals = 6;  // Before version 2.5.

struct RocmTable {
  bool bidirectional = false;
  bool peak = true;
  bool titled = true;
  int line = 0;
  Matrix matrix;
};

// The tool numbers each NUMA node, and then each GPU, as a device.
struct Agent {
  int id = 0;
  bool is_gpu = false;
};

struct SweepRow {
  std::int64_t bytes = 0;
  MatrixRow figures;  // The mean time and rate, then the least time and its rate.
};

struct Sweep {
  std::optional<bool> bidirectional;  // The first versions do not say.
  std::optional<Agent> src;
  std::optional<Agent> dst;
  std::vector<SweepRow> rows;

  [[nodiscard]] bool is_local() const { return src && dst && src->id == dst->id; }
};

struct RocmRun {
  Command typed;
  Command recorded;            // By the tool itself, which leaves out the environment.
  std::optional<int> version;  // 20501 for 2.5.1.
  int decimals = kDecimals;
  std::map<int, std::string> names;
  std::optional<int> first_gpu;  // The first with a PCI address, if the device before it is listed.
  std::vector<RocmTable> tables;
  std::vector<Sweep> sweeps;
};

void add_claims(const RocmRun& run, Collector& out);

}  // namespace gpubench::claims::rocm
