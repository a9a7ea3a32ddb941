#include "kernels/common/first_touch.h"

#include <fmt/format.h>
#include <unistd.h>

#include "device/buffer.h"
#include "device/numa.h"

namespace gpubench {
namespace {

// The processors of each node; none if there is only one.
std::vector<cpu_set_t> read_nodes() {
  const std::vector<int> usable = numa::usable_nodes();
  if (usable.size() < 2) return {};
  const auto processors = std::min<std::int64_t>(sysconf(_SC_NPROCESSORS_CONF), CPU_SETSIZE);
  std::vector<cpu_set_t> nodes;
  for (const int node : usable) {
    cpu_set_t& set = nodes.emplace_back();
    for (int processor = 0; processor < processors; ++processor) {
      const std::string link =
          fmt::format("/sys/devices/system/node/node{}/cpu{}", node, processor);
      if (access(link.c_str(), F_OK) == 0) CPU_SET(processor, &set);
    }
  }
  return nodes;
}

}  // namespace

TeamNodes TeamNodes::for_work_on(std::size_t bytes) {
  constexpr std::size_t kFewestBytes = std::size_t{64} << 20U;
  if (bytes < kFewestBytes || omp_get_proc_bind() != omp_proc_bind_false) return TeamNodes({});
  static const std::vector<cpu_set_t> kNodes = read_nodes();
  return TeamNodes(kNodes);
}

TeamNodes::TeamNodes(std::span<const cpu_set_t> nodes) {
  if (nodes.empty()) return;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  for (cpu_set_t node : nodes) {
    CPU_AND(&node, &node, &allowed);
    processors_ += CPU_COUNT(&node);
    nodes_.push_back(node);
  }
}

bool TeamNodes::bind_to_node(TeamMember member, cpu_set_t& before) const {
  const std::size_t processor = member.rank * processors_ / member.size;
  std::size_t processors_so_far = 0;
  for (const cpu_set_t& node : nodes_) {
    processors_so_far += CPU_COUNT(&node);
    if (processor < processors_so_far) {
      return sched_getaffinity(0, sizeof(before), &before) == 0 &&
             sched_setaffinity(0, sizeof(node), &node) == 0;
    }
  }
  return false;
}

void touch_by_team(std::span<std::byte> bytes, int threads) {
  constexpr std::size_t kPageBytes = 4096;
  TeamNodes::for_work_on(bytes.size()).run(threads, [&](TeamMember member) {
    const auto [begin, end] = member.share(bytes.size(), kPageBytes);
    touch_pages(bytes.subspan(begin, end - begin));
  });
}

}  // namespace gpubench
