// What a vendor's report or a published table says, and how gpubench would measure the same.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/metric.h"

namespace gpubench {

// One case of a suite. Values are text, as a suite would write them, and never lists or `each`.
struct Recipe {
  std::string workload;
  std::map<std::string, std::string> params;
  // The tool's own timer, cache state, warm-up, batching, samples and statistic, for one run of the
  // tool. That is one round, so `rounds` is not among them.
  std::map<std::string, std::string> measure;

  bool operator==(const Recipe&) const = default;
};

// A claim's place in a matrix, by the report's own labels, such as "CPU 0" and "GPU 3".
struct MatrixCell {
  std::string row;
  std::string column;
};

// What moves a library's figure, as far as the publisher gives it.
struct Conditions {
  std::string library;     // Its name, and perhaps its version: "NCCL 2.21.5".
  std::string input_data;  // A pattern of the workload's, or words for one that it lacks.
  std::optional<double> clock_hz;
  std::optional<double> power_limit_w;
};

struct Claim {
  // The table that it stands in, such as "host_to_device_memcpy_ce". The cells of one matrix share
  // it, and a table that a file has twice gets a number. It is fit to be a benchmark's name.
  std::string group;
  std::string label;  // Unique in the group: "GPU 0 to GPU 1", "Triad", "32MB".
  std::optional<MatrixCell> cell;
  int line = 0;  // In the report, or zero.

  // One of kBandwidth, kCompute, kLaunchTime, kSecondsPerLoad and kCyclesPerLoad.
  const Metric* quantity = &metrics::kBandwidth;
  double value = 0;     // In bytes, FLOP, seconds or cycles, and in the tool's own counting.
  double rounding = 0;  // Half of the last digit that was printed, in the same unit.
  std::string printed;  // With its unit: "806525.128 MB/s".
  // "payload", "read_write" or "bus" for a bandwidth, as the recipes count too; otherwise empty.
  std::string bytes_convention;
  std::string method;  // For people: "best of 100, 4 GiB for each array".
  std::string device;  // The model that it was measured on, if the report says.
  Conditions conditions;

  // The figure is the sum of theirs. There are none if it cannot be rerun.
  std::vector<Recipe> recipes;
  std::string why_not_rerun;
  // What the report does not state, and where the rerun differs from the tool: a phrase each.
  std::vector<std::string> assumed;
  std::vector<std::string> differences;
};

struct VendorReport {
  std::string tool;
  std::string version;  // These two are empty if the report does not say.
  std::string driver;
  std::vector<Claim> claims;
  std::vector<std::string> notices;  // Such as that a table was cut short, or a test was waived.
};

}  // namespace gpubench
