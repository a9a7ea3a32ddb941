#include "kernels/cache_latency/cpu_kernel.h"

#include <bit>

#include "core/heartbeat.h"
#include "core/stopwatch.h"

// Assembly keeps the timed chains in registers, whatever the compiler and its options. The addition
// is of two registers, since some cores add constants while renaming, in no time.
#ifdef __x86_64__
#define GPUBENCH_HOP "mov (%0), %0"
#define GPUBENCH_ADD "add %1, %0"
#elif defined(__aarch64__)
#define GPUBENCH_HOP "ldr %0, [%0]"
#define GPUBENCH_ADD "add %0, %0, %1"
#endif

namespace gpubench::cache_latency {
namespace {

std::uint64_t hop(std::uint64_t address) {
  return *std::bit_cast<const volatile std::uint64_t*>(address);
}

}  // namespace

void follow_on_cpu(Cursor& cursor, std::uint64_t loads) {
  std::uint64_t address = cursor.address;
  std::uint64_t trail = 0;
  for (std::uint64_t legs = loads / kLoadsPerLeg; legs > 0; --legs) {
#ifdef GPUBENCH_HOP
    asm volatile(".rept %c1\n" GPUBENCH_HOP "\n.endr"
                 : "+r"(address)
                 : "i"(kLoadsPerLeg)
                 : "memory");
#else
    for (std::uint64_t i = 0; i < kLoadsPerLeg; ++i) address = hop(address);
#endif
    trail += address;
  }
  for (std::uint64_t i = 0; i < loads % kLoadsPerLeg; ++i) address = hop(address);
  cursor = {.address = address, .launches = cursor.launches + 1, .trail = trail + address};
}

void touch_lap_on_cpu(const Ring& ring, std::uint64_t step) {
  constexpr std::uint64_t kBetweenBeats = 1U << 16U;
  for (std::uint64_t i = 0; i < ring.nodes; ++i) {
    hop(ring.address_at(ring.wrap(step + i)));
    if (i % kBetweenBeats == 0) heartbeat();
  }
}

std::optional<double> measure_core_clock() {
#ifdef GPUBENCH_ADD
  constexpr int kChain = 512;
  constexpr int kChains = 256;
  std::uint64_t sum = 0;
  const Stopwatch clock;
  // Not a constant, which a core could follow into the register.
  const auto term = std::bit_cast<std::uint64_t>(&clock);
  for (int i = 0; i < kChains; ++i) {
    asm volatile(".rept %c2\n" GPUBENCH_ADD "\n.endr" : "+&r"(sum) : "r"(term), "i"(kChain) : "cc");
  }
  if (const double seconds = clock.seconds(); seconds > 0) return kChain * kChains / seconds;
#endif
  return std::nullopt;
}

}  // namespace gpubench::cache_latency
