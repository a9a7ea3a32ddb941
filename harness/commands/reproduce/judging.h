// A check's figures on this machine, and its verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/reproduce/suite_text.h"
#include "model/results.h"

namespace gpubench::reproduce {

inline constexpr double kDefaultTolerance = 0.05;

enum class ClaimVerdict : std::uint8_t { met, exceeds, falls_short, not_run };

// A published figure, which may be off by its rounding.
struct Target {
  double value = 0;
  double rounding = 0;
};

// The median over rounds of each round's statistic, in the claim's unit and counting.
struct Figure {
  double value = 0;
  std::optional<Interval> interval;     // At 95%. One round gives none.
  std::optional<double> share_of_peak;  // Of this device's memory or arithmetic.
};

// A device of this machine, or a pair of them, on which a check ran.
struct ClaimPlace {
  std::string from;  // Empty unless it is a pair.
  std::string to;
  std::vector<std::size_t> cases;  // One for each term.
  std::optional<Figure> figure;
  std::string why_not;  // If there is no figure.
  bool falls_short = false;

  [[nodiscard]] std::string name() const { return from.empty() ? to : from + " to " + to; }
};

// One figure of ours against one of theirs.
struct JudgedFigure {
  Target target;
  Figure figure;
  ClaimVerdict verdict = ClaimVerdict::not_run;
  bool within_noise = false;  // An end of the interval has another verdict, or rounding gave it.

  // Measured over published, less one. A figure that was printed as zero gives none.
  [[nodiscard]] std::optional<double> difference() const;
};

struct Judgement {
  ClaimVerdict verdict = ClaimVerdict::not_run;
  std::string reason;  // Why it was not run, or what qualifies the verdict.
  std::vector<ClaimPlace> places;
  std::optional<JudgedFigure> typical;  // The median of the places against that of the claims.
  // The slowest place against the slowest claim, so that a median hides no bad link.
  std::optional<JudgedFigure> slowest;
  std::string slowest_place;

  [[nodiscard]] bool within_noise() const;
  // The one of the two that gave the verdict.
  [[nodiscard]] const std::optional<JudgedFigure>& deciding() const;
};

Target typical_of(const Check& check);
const Claim& slowest_of(const Check& check);

// What a launch moves, as the claim counts.
double counted_bytes(const Claim& claim, const Work& work);

Judgement judge_check(const Check& check, const EquivalentSuite::Cases& cases,
                      const Results& results, double tolerance);

// With its unit, to four digits.
std::string format_figure(const Metric* quantity, double value);

}  // namespace gpubench::reproduce

template <>
inline constexpr auto gpubench::kEnumNames<gpubench::reproduce::ClaimVerdict> =
    gpubench::names("met", "exceeds", "short", "not_run");
