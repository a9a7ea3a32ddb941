// A comparison, for people.
#pragma once

#include <string>

#include "document/document.h"
#include "model/comparison.h"

namespace gpubench {

// The cases from the worst. A chart names each one's device if `several_devices`.
doc::Section comparison_section(const Comparison& comparison, bool several_devices, Medium medium);

// Its file, date and host.
std::string describe_baseline(const BaselineRun& run);

// These are empty where there is no figure: "+7.0%", and "+6.1% to +7.9%", rounded outwards.
std::string change_text(const CaseComparison& item);
std::string change_interval_text(const CaseComparison& item);

}  // namespace gpubench
