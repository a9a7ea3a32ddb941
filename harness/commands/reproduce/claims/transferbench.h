// A run of TransferBench's p2p preset, as it was printed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/matrix.h"
#include "commands/reproduce/claims/recipes.h"
#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims {

struct TransferTable {
  std::optional<bool> bidirectional;  // These are unknown where the title is cut off.
  std::optional<bool> remote_read;
  std::optional<bool> dma;
  std::optional<std::int64_t> bytes;
  std::vector<Endpoint> columns;
  Matrix matrix;  // A row's label is such as "GPU 03 <-". The old layouts have no arrows.
  int line = 0;
};

struct TransferRun {
  std::map<std::string, std::string> settings;
  std::optional<int> version;  // 50 for 1.50.
  std::optional<std::int64_t> bytes;
  std::vector<TransferTable> tables;

  [[nodiscard]] std::optional<std::int64_t> number(const char* name,
                                                   std::int64_t most = kMostRepeats) const {
    const auto found = settings.find(name);
    return found == settings.end() ? std::nullopt : whole_number(found->second, most);
  }
};

inline std::optional<Endpoint> place_from(std::string_view kind, std::string_view number) {
  const std::optional<int> index = index_from(number);
  if (!index || (kind != "CPU" && kind != "GPU")) return std::nullopt;
  return Endpoint{kind == "GPU", index};
}

void add_claims(const TransferRun& run, const TransferTable& table, Collector& out);

}  // namespace gpubench::claims
