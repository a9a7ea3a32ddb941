// usage: onednn_loop SIDE fp32|bf16 SECONDS
// Prints the median time of oneDNN's matmul, laid out as gemm's `tn`, with nothing around it.
#include <cstdio>
#include <iostream>

#include "onednn_bare.h"

namespace {

double time_product(std::int64_t side, dnnl::memory::data_type type, double seconds) {
  using Layout = dnnl::memory::desc;
  using Order = dnnl::memory::format_tag;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const Layout rows({side, side}, type, Order::ab);
  const Layout columns({side, side}, type, Order::ba);
  const dnnl::matmul product(dnnl::matmul::primitive_desc(engine, rows, columns, rows));
  const std::normal_distribution<float> normal;
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, random_tensor(rows, engine, normal)},
      {DNNL_ARG_WEIGHTS, random_tensor(columns, engine, normal)},
      {DNNL_ARG_DST, random_tensor(rows, engine, normal)}};
  return median_seconds(
      [&] {
        product.execute(stream, arguments);
        stream.wait();
      },
      3, seconds);
}

}  // namespace

int main(int /*count*/, char** words) try {
  std::printf("%.9g\n",
              time_product(std::stoll(words[1]), type_named(words[2]), std::stod(words[3])));
} catch (const std::exception& error) {
  std::cerr << "onednn_loop: " << error.what() << '\n';
  return 1;
}
