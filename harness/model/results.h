// A plan, and what became of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/comparison.h"
#include "model/compiler_info.h"
#include "model/plan.h"
#include "model/python_info.h"
#include "model/round.h"
#include "model/soak.h"

namespace gpubench {

// One of the parts that --shard cuts a suite into.
struct Shard {
  int index = 0;  // 0 and `count` mean the same part, so that a job array may start at 0 or 1.
  int count = 1;
  std::string plan_hash;  // Of the whole, which all the parts share.
};

// Where and how a run was made. Text is empty where it could not be read.
struct Context {
  std::string host;
  std::string date;
  std::string gpubench;
  std::string build;  // A hash of the program.
  std::string tool;   // "nvbench" or "Google Benchmark", for results that are not gpubench's.
  std::vector<std::string> command;
  std::string suite;
  std::uint32_t seed = 0;  // Of the order of cases in each round.
  std::uint64_t data_seed = 0;
  std::string system;
  std::string cpu_affinity;   // The processors that the run may use, such as "0-15,32".
  std::string numa_nodes;     // Those that the machine has, in the same form.
  std::string memory_policy;  // "default", "bind:0", "interleave:0-1".
  std::string cpu_governor;
  std::optional<int> rank;
  std::optional<bool> gpus_masked;  // The environment may have hidden some of the host's GPUs.
  std::optional<Shard> shard;
  std::vector<std::string> absent_shards;  // Of a run that was merged from its parts.
  std::optional<double> soak_seconds;
};

// Where another tool kept only a mean, which then stands as one round of one sample.
struct Scatter {
  std::int64_t samples = 0;
  double relative_deviation = 0;  // Their standard deviation, over their mean.
};

struct Measurement {
  std::vector<Round> rounds;  // None unless the case's status is `ok`.
  Counters counters;
  std::optional<Scatter> scatter;
  std::string launch_hash;  // Of the machine code, the launch and the data; empty if not known.
  std::optional<CompilerInfo> compiler;
  std::optional<PythonInfo> python;
};

struct Results {
  Context context;
  Plan plan;
  std::vector<Measurement> measurements;  // One for each case, or none in a mere plan.
  std::vector<Soak> soaks;
  bool complete = false;
  std::optional<Comparison> comparison;
  std::string file;  // Where they were read from, if they were.

  // Then nothing was verified, and all of a case's rounds come from one process.
  [[nodiscard]] bool imported() const { return !context.tool.empty(); }
  [[nodiscard]] bool only_planned() const { return measurements.empty(); }
  [[nodiscard]] const DeviceInfo& device_of(const Case& item) const {
    return plan.devices[item.device];
  }
  [[nodiscard]] const Measurement& measurement_of(std::size_t index) const {
    static const Measurement kNone;
    return only_planned() ? kNone : measurements[plan.cases[index].same_as.value_or(index)];
  }
  // A round is only ever kept if its output passed what checks it had.
  [[nodiscard]] bool is_verified(std::size_t index) const {
    return !measurement_of(index).rounds.empty() && !imported() &&
           !plan.cases[index].is_unverified();
  }
};

}  // namespace gpubench
