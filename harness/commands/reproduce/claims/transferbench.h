// A run of TransferBench, as it was printed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/lines.h"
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

inline constexpr std::string_view kUnusualMemory =
    "the tool's memory was not of the default kind, and the rerun's is";

// These two note in the claim what they assume, and what differs.
std::int64_t assume_transfer_size(const TransferRun& run, Claim& claim);
Timing describe_transfers(const TransferRun& run, std::int64_t bytes, Claim& claim);

// Of the p2p preset.
void add_claims(const TransferRun& run, const TransferTable& table, Collector& out);

// The matrix of the a2a preset.
class AllToAll {
 public:
  // True if the line is part of it.
  bool read(const Line& line, Collector& out);
  [[nodiscard]] bool has_rows() const { return !matrix_.rows.empty(); }
  void add_claims(const TransferRun& run, Collector& out) const;

 private:
  bool read_summary(const Line& line, Collector& out);
  bool read_row(const Line& line, const std::vector<std::string>& words, Collector& out);
  [[nodiscard]] Claim common_claim(const TransferRun& run, Copy& copy, Timing& timing) const;

  bool announced_ = false;
  bool open_ = false;
  std::optional<std::int64_t> bytes_;
  std::optional<bool> dma_;
  bool unusual_memory_ = false;
  std::string why_not_rerun_;
  Matrix matrix_;
};

// The tests of a configuration file, or of the cmdline preset. A test's transfers run at once.
class TransferTests {
 public:
  struct Transfer {
    int line = 0;
    Figure rate;
    std::int64_t bytes = 0;
    std::string from;  // Such as "G0".
    std::string executor;
    std::string to;
  };
  struct Test {
    std::string name;
    std::vector<Transfer> transfers;
    std::optional<std::int64_t> total_bytes;  // From the line that ends it.
  };

  // True if the line is part of one.
  bool read(const Line& line);
  [[nodiscard]] bool empty() const { return tests_.empty(); }
  void add_claims(const TransferRun& run, Collector& out) const;

 private:
  std::string next_name_;
  std::vector<Test> tests_;
};

}  // namespace gpubench::claims
