// usage: onednn_loop SIDE fp32|bf16 SECONDS
// Prints the median time of oneDNN's matmul, laid out as gemm's `tn`, with nothing around it.
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <dnnl.hpp>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

// In huge pages, as gpubench's buffers are.
dnnl::memory random_matrix(const dnnl::memory::desc& layout, const dnnl::engine& engine) {
  constexpr std::size_t kPage = 2U << 20U;
  const std::size_t bytes = (layout.get_size() + kPage - 1) / kPage * kPage;
  auto* const data = static_cast<char*>(std::aligned_alloc(kPage, bytes));
  madvise(data, bytes, MADV_HUGEPAGE);
  const std::size_t width = dnnl::memory::data_type_size(layout.get_data_type());
  std::minstd_rand random(bytes);
  std::normal_distribution<float> normal;
  for (std::size_t at = 0; at < bytes; at += width) {
    const auto bits = std::bit_cast<std::uint32_t>(normal(random)) >> (32 - (8 * width));
    std::memcpy(data + at, &bits, width);
  }
  return {layout, engine, data};
}

double median_seconds(std::int64_t side, const std::string& dtype, double seconds) {
  using Layout = dnnl::memory::desc;
  using Order = dnnl::memory::format_tag;
  const auto type = dtype == "bf16" ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const Layout rows({side, side}, type, Order::ab);
  const Layout columns({side, side}, type, Order::ba);
  const dnnl::matmul product(dnnl::matmul::primitive_desc(engine, rows, columns, rows));
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, random_matrix(rows, engine)},
      {DNNL_ARG_WEIGHTS, random_matrix(columns, engine)},
      {DNNL_ARG_DST, random_matrix(rows, engine)}};
  std::vector<double> times;
  while (seconds > 0 || times.size() < 4) {
    const auto start = std::chrono::steady_clock::now();
    product.execute(stream, arguments);
    stream.wait();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    seconds -= times.back();
  }
  times.erase(times.begin());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int /*count*/, char** words) try {
  std::printf("%.9g\n", median_seconds(std::stoll(words[1]), words[2], std::stod(words[3])));
} catch (const std::exception& error) {
  std::cerr << "onednn_loop: " << error.what() << '\n';
  return 1;
}
