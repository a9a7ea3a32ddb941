// The checksum that tells whether a large output has the bytes that already passed its check.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& user_kernel_image();

namespace user_kernel {

// The checksum is the sum of these terms, one for each word of 8 bytes, so threads may add them in
// any order. SplitMix64's mixing is one-to-one, so a change to one word always changes the sum.
constexpr std::uint64_t checksum_term(std::uint64_t word, std::uint64_t index) {
  std::uint64_t x = word + ((index + 1) * 0x9e3779b97f4a7c15U);
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

struct ChecksumArgs {
  const std::uint8_t* bytes;  // At a multiple of 8.
  std::int64_t size;
  std::uint64_t* sums;  // One for each thread of a block. They start as zero.
};

}  // namespace user_kernel
}  // namespace gpubench
