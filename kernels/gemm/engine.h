// The implementations of the product.
#pragma once

#include <memory>
#include <vector>

#include "kernels/gemm/reference.h"
#include "workload/workload.h"

namespace gpubench::gemm {

enum class Impl : std::uint8_t { builtin, cublaslt, hipblaslt, onednn };

// So many of a GPU library's suggestions are tried.
inline constexpr int kMostAlgorithms = 8;

// All that an engine is made from. The device and the stream outlive it.
struct Setting {
  const Params& params;
  Problem problem;
  Device& device;
  Stream& stream;
};

class Engine {
 public:
  virtual ~Engine() = default;
  virtual void multiply(const Operands& operands) = 0;

  [[nodiscard]] virtual Leeway leeway() const { return {}; }
  // The same inputs always give the same bits.
  [[nodiscard]] virtual bool is_repeatable() const { return true; }
  // As a Trial's.
  [[nodiscard]] virtual std::vector<Params> alternatives() const { return {}; }
  virtual void choose(const Params& /*alternative*/) {}
  [[nodiscard]] virtual Counters counters() const { return {}; }
};

// Whether our kernel uses matrix instructions for that dtype.
bool has_matrix_kernel(const DeviceInfo& device, Dtype dtype);
std::unique_ptr<Engine> make_simt_engine(const Setting& setting);
std::unique_ptr<Engine> make_cpu_engine(const Setting& setting);
// These throw Failure::declined if the library does not take the problem. The first is for cuBLASLt
// and hipBLASLt.
std::unique_ptr<Engine> make_lt_engine(const Setting& setting);
std::unique_ptr<Engine> make_onednn_engine(const Setting& setting);

}  // namespace gpubench::gemm

namespace gpubench {

template <>
inline constexpr auto kEnumNames<gemm::Impl> = names("builtin", "cublaslt", "hipblaslt", "onednn");

}  // namespace gpubench
