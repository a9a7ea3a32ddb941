// Sorts cases into those that may share a curve, a matrix or a set of bars.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "commands/report/findings.h"
#include "workload/roles.h"

namespace gpubench {

// Each has an `item`.
using Group = std::vector<const Finding*>;
using Names = std::vector<std::string>;

// Those that have a summary.
Group measured(std::span<const Finding> findings);
// In the order of their first members.
std::vector<Group> group_by(const Group& cases,
                            const std::function<std::string(const Finding&)>& key);
std::vector<Group> by_benchmark_and_device(const Group& cases);

// The names of the parameters with those roles that the case asked for or ran with.
Names params_with(const Case& item, std::initializer_list<ParamRole> roles);
// "dtype=fp16" for each parameter that the suite wrote, apart from `varied`; and the cache's state.
Names settings_of(const Results& run, const Case& item, const Names& varied);
// Those that all have.
Names common_settings(const Results& run, const Group& cases, const Names& varied);
// Cases that differ in nothing but `varied`.
std::vector<Group> by_settings(const Results& run, const Group& cases, const Names& varied);
// What sets a case apart from `common`.
std::string own_settings(const Results& run, const Case& item, const Names& varied,
                         const Names& common);

// A parameter as it was run, if it is a number.
std::optional<double> number_of(const Case& item, std::string_view name);
std::string bandwidth_title(const Results& run, const Case& item);
std::string time_title(const Case& item);
// "cuda:0 Tesla T4", and the settings.
std::string subtitle_of(const Results& run, const Case& item, const Names& settings);

}  // namespace gpubench
