// Keeps a team's memory near it, on a host with several NUMA nodes. Linux puts a page on the node
// of the thread that first writes to it, but may then move the thread.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "device/threads.h"
#include "kernels/common/cache_lines.h"

namespace gpubench {

// The node that each thread of a team belongs on. Nodes get threads in proportion to those of their
// processors that the calling thread may use.
class TeamNodes {
 public:
  // This machine's, for work on that many bytes. They bind no thread if there is one node, if
  // OpenMP was told to bind its threads, or if the work is so short that moving would show in its
  // time.
  static TeamNodes for_work_on(std::size_t bytes);
  explicit TeamNodes(std::span<const cpu_set_t> nodes);

  // As run_team, with each thread held to its node meanwhile.
  template <typename Body>
  void run(int threads, const Body& body) const {
    run_team(threads, [&](TeamMember member) {
      cpu_set_t before;
      const bool held = bind_to_node(member, before);
      body(member);
      if (held) sched_setaffinity(0, sizeof(before), &before);
    });
  }

 private:
  bool bind_to_node(TeamMember member, cpu_set_t& before) const;

  std::vector<cpu_set_t> nodes_;
  std::size_t processors_ = 0;
};

// Shares the bytes at `start` among a team, in whole cache lines. Each thread calls
// `body(offset, bytes)` for its share, from its node.
template <typename Body>
void run_on_shares(const void* start, std::int64_t bytes, int threads, const Body& body) {
  const auto size = static_cast<std::size_t>(bytes);
  TeamNodes::for_work_on(size).run(threads, [&](TeamMember member) {
    const auto [begin, end] = share_of_lines(member, start, size);
    body(begin, end - begin);
  });
}

// Has each thread write to the pages of its share from its node, and changes nothing. Call it
// before anything else writes to them.
void touch_by_team(std::span<std::byte> bytes, int threads);

}  // namespace gpubench
