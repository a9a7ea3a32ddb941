// What the programs that time oneDNN outside gpubench have in common.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <dnnl.hpp>
#include <random>
#include <string>
#include <vector>

inline dnnl::memory::data_type type_named(const std::string& dtype) {
  return dtype == "bf16" ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

// In huge pages, as gpubench's buffers are.
inline dnnl::memory zeros(const dnnl::memory::desc& layout, const dnnl::engine& engine) {
  constexpr std::size_t kPage = 2U << 20U;
  const std::size_t bytes = (layout.get_size() + kPage - 1) / kPage * kPage;
  void* const data = std::aligned_alloc(kPage, bytes);
  madvise(data, bytes, MADV_HUGEPAGE);
  std::memset(data, 0, bytes);
  return {layout, engine, data};
}

template <typename Distribution>
dnnl::memory random_tensor(const dnnl::memory::desc& layout, const dnnl::engine& engine,
                           Distribution values) {
  dnnl::memory tensor = zeros(layout, engine);
  auto* const data = static_cast<char*>(tensor.get_data_handle());
  const std::size_t bytes = layout.get_size();
  const std::size_t width = dnnl::memory::data_type_size(layout.get_data_type());
  static std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in every run.
  for (std::size_t at = 0; at < bytes; at += width) {
    const auto bits = std::bit_cast<std::uint32_t>(values(random)) >> (32 - (8 * width));
    std::memcpy(data + at, &bits, width);
  }
  return tensor;
}

// Of one call, from at least that many samples and seconds. A first sample warms up. Short calls
// are timed in batches, so that reading the clock adds nothing.
template <typename Call>
double median_seconds(const Call& call, std::size_t samples, double seconds) {
  constexpr double kShortestSample = 100e-6;
  const auto time = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  time(1);
  std::vector<double> times;
  for (int calls = 1; seconds > 0 || times.size() < samples;) {
    const double taken = time(calls);
    if (taken < kShortestSample) {
      calls *= 2;
    } else {
      times.push_back(taken / calls);
      seconds -= taken;
    }
  }
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}
