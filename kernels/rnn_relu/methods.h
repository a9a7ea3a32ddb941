// Which implementation runs a problem on a device, and which cannot.
#pragma once

#include <optional>

#include "kernels/rnn_relu/problem.h"
#include "workload/workload.h"

namespace gpubench {
namespace rnn_relu {

enum class Impl : std::uint8_t {
  stepwise,
  persistent_block,
  persistent_grid,
  packed,
  cudnn,
  onednn
};
enum class Products : std::uint8_t { fma, tensor_cores, bf16_dot };
// In cuDNN's own order.
enum class CudnnAlgo : std::uint8_t {
  standard,
  persist_static,
  persist_dynamic,
  persist_static_small_h
};

}  // namespace rnn_relu

template <>
inline constexpr auto kEnumNames<rnn_relu::Impl> =
    names("stepwise", "persistent_block", "persistent_grid", "packed", "cudnn", "onednn");
template <>
inline constexpr auto kEnumNames<rnn_relu::Products> = names("fma", "tensor_cores", "bf16_dot");
template <>
inline constexpr auto kEnumNames<rnn_relu::CudnnAlgo> =
    names("standard", "persist_static", "persist_dynamic", "persist_static_small_h");

namespace rnn_relu {

struct Method {
  Impl impl = Impl::stepwise;
  Products products = Products::fma;
  std::optional<CudnnAlgo> cudnn_algo;  // Absent if the fastest is still to be found.
  int threads = 1;

  // Of resolved parameters.
  static Method from(const Params& params);
  [[nodiscard]] bool is_vendors() const { return impl == Impl::cudnn || impl == Impl::onednn; }
};

// Settles `impl` and `products`, and drops the settings of other implementations.
void resolve_method(Params& params, const DeviceInfo& device);
std::optional<Note> obstacle_to(const Method& method, const Dimensions& size, Dtype dtype,
                                const DeviceInfo& device);

}  // namespace rnn_relu
}  // namespace gpubench
