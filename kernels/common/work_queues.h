// Shares out a CPU team's tasks so that a thread which is slowed, as by a neighbour on its core,
// does not keep the others waiting.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <tuple>

#include "kernels/common/cache_lines.h"

namespace gpubench {

// What has been taken from one thread's share. Rounds use the two counts in turn, so that either
// can be cleared while the other is in use.
struct alignas(kLineBytes) WorkQueue {
  std::array<std::atomic<std::uint64_t>, 2> taken{};
  std::size_t turn = 0;
};

// One thread's way through a round of tasks. It goes through its own share, whose data it is likely
// to have in cache, and then through the next thread's from the other end, until the two meet.
// Every member must take part in every round, and the team must pass a barrier or join after it.
class WorkRound {
 public:
  struct Task {
    std::int64_t index;
    std::int64_t onwards;  // From this index to the one that is likely to follow: 1, -1 or 0.
  };

  // `queues` has one for each member, or is null if each is to keep to its own share. There are
  // fewer than 2^31 tasks. `backwards` reverses the order of every share.
  WorkRound(WorkQueue* queues, TeamMember member, std::int64_t tasks, bool backwards = false)
      : queues_(member.size == 1 ? nullptr : queues),
        member_(member),
        tasks_(tasks),
        backwards_(backwards) {
    turn_to(member.rank);
    if (queues_ == nullptr) return;
    WorkQueue& own = queues[member.rank];
    own.taken[own.turn].store(0, std::memory_order_relaxed);
    own.turn ^= 1U;
    turn_ = own.turn;
  }

  // Nothing once this thread's part is over.
  std::optional<Task> take() {
    if (queues_ == nullptr) {
      return alone_ < end_ - first_ ? std::optional(task_at(alone_++, backwards_)) : std::nullopt;
    }
    constexpr std::uint64_t kByOther = std::uint64_t{1} << 32U;
    for (;; turn_to((owner_ + 1) % member_.size)) {
      const bool is_own = owner_ == member_.rank;
      const std::uint64_t before =
          queues_[owner_].taken[turn_].fetch_add(is_own ? 1 : kByOther, std::memory_order_relaxed);
      const auto by_owner = static_cast<std::int64_t>(before % kByOther);
      const auto by_other = static_cast<std::int64_t>(before / kByOther);
      if (by_owner + by_other < end_ - first_)
        return task_at(is_own ? by_owner : by_other, is_own == backwards_);
      if (!is_own) return std::nullopt;
    }
  }

 private:
  void turn_to(std::size_t owner) {
    owner_ = owner;
    std::tie(first_, end_) = TeamMember{.rank = owner, .size = member_.size}.share(tasks_);
  }
  [[nodiscard]] Task task_at(std::int64_t place, bool from_end) const {
    const std::int64_t onwards = place + 1 < end_ - first_ ? 1 : 0;
    return from_end ? Task{end_ - 1 - place, -onwards} : Task{first_ + place, onwards};
  }

  WorkQueue* queues_;
  TeamMember member_;
  std::int64_t tasks_;
  bool backwards_;
  std::size_t turn_ = 0;
  std::size_t owner_ = 0;  // Of the share from first_ to end_.
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::int64_t alone_ = 0;  // How many it has taken without a queue.
};

}  // namespace gpubench
