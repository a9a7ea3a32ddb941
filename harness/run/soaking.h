// The supervisor's part in --soak.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "run/crew.h"

namespace gpubench {

// Every step is journalled, so that a resumed run holds a device to its first counts of errors.
class Soaking {
 public:
  // Fails all that device's cases.
  using Condemn = std::function<void(std::size_t device, const Note& reason)>;

  Soaking(RunState& state, Journal& journal, Crew::Schedule& schedule, Condemn condemn)
      : state_(state), journal_(journal), schedule_(schedule), condemn_(std::move(condemn)) {}

  // Whether its soak has yet to come to a verdict.
  [[nodiscard]] bool is_owed(std::size_t device) const;
  // All at once, in workers of their own.
  void soak(const std::vector<std::size_t>& devices, double seconds);
  // After all the cases.
  void count_errors_again();

 private:
  // With no time, each only counts its errors.
  std::map<std::size_t, Soak> ask(const std::vector<std::size_t>& devices, double seconds);
  void conclude(std::size_t device, Soak soak);

  RunState& state_;
  Journal& journal_;
  Crew::Schedule& schedule_;
  Condemn condemn_;
};

}  // namespace gpubench
