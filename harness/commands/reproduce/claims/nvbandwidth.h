// What nvbandwidth's layouts have in common, and what its tests mean.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/lines.h"
#include "commands/reproduce/claims/matrix.h"

namespace gpubench::claims {

struct NvRun {
  std::optional<int> version;  // 8 for 0.8, and 100 for 1.0.
  bool looks_old = false;      // It has a phrase that 0.5 dropped.
  bool small_buffers = false;  // The tool warned that they are below its default.
  bool is_json = false;
  std::vector<Command> commands;  // Any of which may have printed it.
  std::map<int, std::string> devices;

  void set_version(std::string_view text, Collector& out);
  // "NVIDIA H100 (00000000:0c:00): (host)"
  void add_device(std::string_view index, std::string_view description);
};

// Since 0.6 a bidirectional test of peers has three matrices.
enum class NvPart : std::uint8_t { only, first, second, total };

struct NvTable {
  std::string test;  // Empty if its name was cut off.
  std::string title;
  NvPart part = NvPart::only;
  int line = 0;
  std::optional<int> samples;  // Verbose output shows them.
  Matrix matrix;
};

void add_nvbandwidth_claims(const NvRun& run, const NvTable& table, Collector& out);

// Reads from the first line to the end of its object, and returns how many lines that took.
std::size_t read_nvbandwidth_json(std::span<const Line> lines, std::vector<Command> commands,
                                  Collector& out);

}  // namespace gpubench::claims
