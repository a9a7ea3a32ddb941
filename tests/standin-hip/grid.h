// Runs a kernel that was compiled for the host, with a fiber for each thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace standin {

struct HostKernel {
  std::size_t argument_bytes;
  void (*at_32_lanes)(const std::byte* argument);
  void (*at_64_lanes)(const std::byte* argument);
  std::size_t arguments = 1;  // All of one size, which are packed.
};

bool enter_kernel(const char* name, HostKernel kernel) noexcept;

inline constexpr unsigned kSharedBytes = 64 << 10U;  // For each block.
inline constexpr int kResidentThreads = 2048;        // On a multiprocessor.

struct Launch {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  bool cooperative;
  unsigned lanes;
  bool mfma_flushes_subnormals;
  std::int64_t tick_ns;
  std::int64_t now_ns;  // Rises as threads read the clock, poll and nap.
};

struct Function;
struct Stream;
// Checks the launch, completes it from the stream's device, and queues it.
void launch(Function* handle, Launch shape, Stream* on, void** arguments);

// Gives the time at which it ends.
std::int64_t run_grid(const HostKernel& kernel, const std::byte* argument, Launch launch);

// What the running thread sees.
struct Running : Launch {
  unsigned block;
  unsigned thread;
};
inline Running running;

struct Offers {
  std::array<std::uint64_t, 64> values;
  std::uint64_t nonzero;  // A bit for each lane.
};

// Waits for every lane of the warp to offer a value.
const Offers& exchange(std::uint64_t value);
void wait_for_block();
void wait_for_grid();
// The running block's, poisoned when it is first asked for.
std::byte* shared_memory(std::size_t bytes);

// The pattern is a NaN in every format, and no index or marker that a kernel could expect.
void poison(std::span<std::byte> bytes);

}  // namespace standin
