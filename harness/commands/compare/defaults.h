// Comparing runs between which `auto` came to mean another size or count of threads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/results.h"

namespace gpubench {

// Whether it is one of the parameters whose `auto` sets how much work there is, or how many share
// it.
bool sets_scale(const Case& item, std::string_view param);

// Their workload has the same version, or versions that measure the same when given the same
// parameters.
bool versions_agree(const Case& one, const Case& other);

// As pair_cases, and also pairs a case that names its size or threads with one whose `auto` came to
// the same.
std::vector<std::optional<std::size_t>> pair_cases_as_resolved(const Results& base,
                                                               const Results& fresh);

// The same for cases that differ only in their size and threads.
std::string key_without_scale(const Case& item);

// What to do if `fresh` left its size or threads to `auto`, and `base` ran with others; or else
// empty. `alternated` is as in Baseline.
std::string advice_on_defaults(const Case& base, const Case& fresh, bool alternated);

}  // namespace gpubench
