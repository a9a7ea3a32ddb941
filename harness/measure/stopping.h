// When warm-up and sampling may end. Samples are in the order taken, and `resolution` is their
// step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace gpubench {

inline constexpr std::size_t kFewestForSteadiness = 9;
inline constexpr std::size_t kFewestForPrecision = 10;
// Among so many checked launches, a fault in one launch of 20 shows 99 times in 100.
inline constexpr std::int64_t kNeededChecks = 90;

// The last two thirds agree within their noise, or so closely that a whole second of such drift
// would stay within `precision`. The samples span `elapsed` seconds. False if they are too few.
bool has_settled(std::span<const double> samples, double elapsed, double precision,
                 double resolution);
// For a warm-up that ran out of time: its last two thirds still plainly differ.
bool is_still_moving(std::span<const double> samples, double precision, double resolution);
// The two halves differ by more than twice `precision`, and far beyond their noise; or every
// sample continues one trend, however slight.
bool has_drifted(std::span<const double> samples, double precision, double resolution);
// The median's 95% interval reaches no further than `precision`, or one step, on either side.
bool is_precise(std::span<const double> samples, double precision, double resolution);

}  // namespace gpubench
