// Faults that the settings ask for.
#pragma once

#include <cstdint>
#include <string>

namespace standin {

enum class Fate : uint8_t { kRun, kHang, kSkip };

// Counts a launch that is starting, and decides what becomes of it. An injected fault is thrown,
// and an injected crash ends the process.
Fate InjectIntoLaunch(const std::string& kernel, uint64_t launch_number);

// Never returns under HANG_IN_INIT. The lock must not be held.
void InjectIntoInit();

}  // namespace standin
