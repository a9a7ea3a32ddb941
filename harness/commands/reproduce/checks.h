// What is compared with what: claims, and the recipes that stand for them on this machine.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/publication.h"

namespace gpubench::reproduce {

enum class Match : std::uint8_t { median, cell };

// One part of a figure that may be a sum.
struct Term {
  Recipe recipe;
  // For its parameters that are `each`. Within a sum, those with one role are one GPU.
  std::map<std::string, int> roles;

  bool operator==(const Term&) const = default;
};

// One claim, or under Match::median all the cells of a matrix that are the same kind of transfer on
// the same model of GPU.
struct Check {
  const Publication* publication = nullptr;
  std::vector<const Claim*> claims;
  std::vector<Term> terms;  // None if it cannot be rerun.
  bool pooled = false;
  std::string label;
  std::vector<std::string> differences;   // Beyond those of the claims.
  std::vector<std::string> other_models;  // For which its matrix has the same kind of transfer.

  [[nodiscard]] const Claim& first() const { return *claims.front(); }
  [[nodiscard]] std::string id() const { return first().group + "/" + label; }
  // How many GPUs the publisher kept busy at once, or zero if that is not known.
  [[nodiscard]] std::size_t gpus_there() const;
};

// They point into `publications`. With `devices_chosen`, what could run on each GPU runs on those
// of --device.
std::vector<Check> make_checks(std::span<const Publication> publications, Match match,
                               bool devices_chosen);

}  // namespace gpubench::reproduce

template <>
inline constexpr auto gpubench::kEnumNames<gpubench::reproduce::Match> =
    gpubench::names("median", "cell");
