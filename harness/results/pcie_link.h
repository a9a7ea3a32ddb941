// What the readings of a PCIe link say of its health.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "model/round.h"

namespace gpubench {

enum class LinkHealth : std::uint8_t {
  unread,
  full,
  // It has half of the card's lanes, and no peer has more. Clouds and desktops wire cards so by
  // design, and a virtual machine cannot see the slot, so this may or may not be a fault.
  half_width,
  degraded,
};

struct LinkJudgement {
  LinkHealth health = LinkHealth::unread;
  std::string state;  // "Gen4 x8".
  // How it falls short, if it does: "Gen4 x8 of a possible Gen4 x16".
  std::string shortfall;
  // Of one direction, after line coding and before packets' overhead.
  std::optional<double> ceiling_bytes_per_s;
};

LinkJudgement judge_link(std::span<const Round> rounds);

}  // namespace gpubench
