// Reads a benchmark's `expect`, and gives each case the limits that apply to it.
#pragma once

#include <span>

#include "model/case.h"
#include "suite/expect_index.h"
#include "suite/suite.h"
#include "suite/yaml_tree.h"

namespace gpubench {

// One mapping, or a list of them. `budget` is as for read_axis.
std::vector<ExpectEntry> read_expect(const yaml::Document& document, const yaml::Node& node,
                                     const WorkloadSchema& schema, std::int64_t& budget);

// A mistyped `where` would otherwise check nothing, and pass. Throws InputError for one that no
// case of the suite meets; a --set may rightly leave it none.
void check_expect_has_cases(const Benchmark& benchmark);
// The entries that apply to none of those cases, which are not yet fitted to a device.
ExpectIndex::Entries idle_expectations(const Benchmark& benchmark, std::span<const Case> cases);

// A benchmark's entries for one device.
class DeviceExpectations {
 public:
  DeviceExpectations(const Benchmark& benchmark, const DeviceInfo& device);
  // Before the case is fitted to the device, which it is then required to run on. Throws InputError
  // if too many entries apply.
  void attach_to(Case& item);

 private:
  bool device_known_;
  ExpectIndex index_;
};

// Once its work is known. Throws InputError for a rate that the case does not have.
void check_expectations_fit(const Case& item, const Benchmark& benchmark);

}  // namespace gpubench
