// The stand-in driver, and elements as doubles.
#pragma once

#include <dlfcn.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace standin {

inline constexpr bool kForAmd = STANDIN_FOR_AMD != 0;

inline bool has_setting(const char* variable, std::string_view value) {
  const char* const text = std::getenv(variable);
  return text != nullptr && text == value;
}

// The program has loaded it.
template <typename... Args>
void driver(const char* name, Args... args) {
  const char* const rocm = std::getenv("ROCM_PATH");
  const std::string file =
      kForAmd && rocm != nullptr ? rocm + std::string("/lib/libamdhip64.so.7") : "libcuda.so.1";
  void* const library = dlopen(file.c_str(), RTLD_NOW);
  if (reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...) != 0) std::abort();
}

inline void enqueue_upload(void* to, const void* from, std::size_t bytes, void* stream) {
  driver(kForAmd ? "hipMemcpyHtoDAsync" : "cuMemcpyHtoDAsync_v2", to, from, bytes, stream);
}
inline void wait_for(void* stream) {
  driver(kForAmd ? "hipStreamSynchronize" : "cuStreamSynchronize", stream);
}
inline void download(void* to, const void* from, std::size_t bytes, void* stream) {
  driver(kForAmd ? "hipMemcpyDtoHAsync" : "cuMemcpyDtoHAsync_v2", to, from, bytes, stream);
  wait_for(stream);
}

// `exponent_bits` is zero for an integer. Only normal numbers and zero are right.
struct Type {
  int bytes = 0;
  int exponent_bits = 0;
  int extra_bias = 0;

  [[nodiscard]] int fraction_bits() const { return (8 * bytes) - 1 - exponent_bits; }
  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1 + extra_bias; }

  [[nodiscard]] double load(const std::byte* array, std::int64_t index) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, array + (index * bytes), bytes);
    const int unused = 64 - (8 * bytes);
    const auto whole = static_cast<std::int64_t>(bits << unused) >> unused;
    if (exponent_bits == 0) return static_cast<double>(whole);
    const auto exponent = static_cast<int>((bits >> fraction_bits()) % (1U << exponent_bits));
    const std::uint64_t one = std::uint64_t{1} << fraction_bits();
    const double size =
        std::ldexp(static_cast<double>(one + (bits % one)), exponent - bias() - fraction_bits());
    return exponent == 0 ? 0 : std::copysign(size, static_cast<double>(whole));
  }

  void store(std::byte* array, std::int64_t index, double value) const {
    std::uint64_t bits = 0;
    if (exponent_bits == 0) {
      bits = static_cast<std::int64_t>(std::fmod(value, 0x1p62));
    } else if (const int power = std::ilogb(value);
               value != 0 && std::isfinite(value) && power + bias() > 0) {
      // Its leading one adds to the exponent.
      bits = (static_cast<std::uint64_t>(power + bias() - 1) << fraction_bits()) +
             static_cast<std::uint64_t>(
                 std::nearbyint(std::ldexp(std::abs(value), fraction_bits() - power)));
      bits |= (value < 0 ? std::uint64_t{1} : 0) << ((8 * bytes) - 1);
    }
    std::memcpy(array + (index * bytes), &bits, bytes);
  }
};

inline constexpr Type kFp64{8, 11};
inline constexpr Type kFp32{4, 8};
inline constexpr Type kFp16{2, 5};
inline constexpr Type kBf16{2, 8};

}  // namespace standin
