#include "run/context.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <ctime>
#include <fstream>
#include <random>

#include "core/dates.h"
#include "core/environment.h"
#include "core/files.h"
#include "core/random.h"
#include "run/launcher.h"

namespace gpubench {
namespace {

std::vector<std::string> read_command() {
  std::ifstream file("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

std::string read_affinity() {
  constexpr std::string_view kKey = "Cpus_allowed_list:";
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kKey)) return std::string(trim(line.substr(kKey.size())));
  }
  return "";
}

// Each mapping's line gives its address, and then its policy.
std::string read_memory_policy() {
  const std::vector<std::string> words = split(read_line("/proc/self/numa_maps").value_or(""), ' ');
  return words.size() > 1 ? words[1] : "";
}

std::string read_governor(const std::string& affinity) {
  const std::string first = affinity.substr(0, affinity.find_first_of(",-"));
  return read_line("/sys/devices/system/cpu/cpu" + first + "/cpufreq/scaling_governor")
      .value_or("");
}

}  // namespace

std::string host_name() {
  utsname system{};
  uname(&system);
  return environment("GPUBENCH_HOST").value_or(system.nodename);
}

Context read_context(std::string suite) {
  utsname system{};
  uname(&system);
  const std::string affinity = read_affinity();
  return {.host = host_name(),
          .date = format_date(std::time(nullptr)),
          .gpubench = GPUBENCH_VERSION,
          .build = file_hash("/proc/self/exe"),
          .command = read_command(),
          .suite = std::move(suite),
          .seed = std::random_device()(),
          .data_seed = kDataSeed,
          .system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .cpu_affinity = affinity,
          .numa_nodes = read_line("/sys/devices/system/node/online").value_or(""),
          .memory_policy = read_memory_policy(),
          .cpu_governor = read_governor(affinity),
          .gpus_masked = are_gpus_masked()};
}

}  // namespace gpubench
