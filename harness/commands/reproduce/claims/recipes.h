// The parts that the readers make their recipes from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "commands/reproduce/claims/claim.h"

namespace gpubench::claims {

inline constexpr std::int64_t kMebibyte = 1 << 20;

struct Timing {
  std::string timer = "event";
  std::int64_t warmup = 0;
  std::int64_t samples = 1;
  std::int64_t launches_per_sample = 1;
  std::string statistic = "mean";
  std::string cache = "warm";

  [[nodiscard]] std::map<std::string, std::string> measure() const;
};

// Keeps the first reason that a claim is given.
inline void rule_out(Claim& claim, std::string_view why) {
  if (claim.why_not_rerun.empty()) claim.why_not_rerun = why;
}

// For a sentence: "64MiB" or "1001 bytes".
std::string size_phrase(std::int64_t bytes);

// For a claim's differences. `placement` is such as "on any NUMA node".
std::string host_memory_difference(std::string_view placement);

// One end of a copy.
struct Endpoint {
  bool is_gpu = true;
  std::optional<int> index;  // Otherwise the selected GPU, or the NUMA node nearest to the GPU.

  static Endpoint gpu(std::optional<int> index) { return {true, index}; }
  static Endpoint host(std::optional<int> node = std::nullopt) { return {false, node}; }
  // "GPU 1", "CPU 0" or "host".
  [[nodiscard]] std::string name() const;
  bool operator==(const Endpoint&) const = default;
};

enum class Engine : std::uint8_t { copy, kernel };
// Whether a copy runs alone, and if not, which of the two directions count.
enum class Traffic : std::uint8_t { one_way, against_reverse, both_ways };

struct Copy {
  Endpoint from;
  Endpoint to;
  std::int64_t bytes = 0;
  Engine engine = Engine::copy;
  Traffic traffic = Traffic::one_way;
  bool receiver_reads = false;  // Between peers.
  bool counts_twice = false;    // As read plus written.

  [[nodiscard]] Copy reversed() const;
  [[nodiscard]] Recipe recipe(const Timing& timing) const;
  [[nodiscard]] std::string convention() const { return counts_twice ? "read_write" : "payload"; }
  // "GPU 0 to GPU 1", or "GPU 0 and GPU 1" for both ways.
  [[nodiscard]] std::string label() const;
};

}  // namespace gpubench::claims
