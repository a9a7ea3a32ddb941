// The implementations of the recurrence.
#pragma once

#include <memory>
#include <vector>

#include "device/device.h"
#include "kernels/rnn_relu/problem.h"

namespace gpubench::rnn {

// The device's copies of a problem's activations, in the dtype of the run.
struct Tensors {
  Dtype dtype = Dtype::fp32;
  std::byte* input = nullptr;
  std::byte* h0 = nullptr;
  std::vector<std::byte*> layers;
  std::byte* h_n = nullptr;

  [[nodiscard]] std::byte* input_of(std::int64_t layer) const {
    return layer == 0 ? input : layers[layer - 1];
  }
  [[nodiscard]] std::byte* advance(std::byte* tensor, std::int64_t elements) const {
    return tensor + (elements * size_of(dtype));
  }
};

// Holds the weights in the layout that it likes; arranging them is not timed.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual void forward() = 0;
};

// Both project all of a cell's inputs in one product, and then take one product for each step.
std::unique_ptr<Engine> make_simt_engine(const Problem& problem, const Tensors& tensors,
                                         Device& device, Stream& stream);
std::unique_ptr<Engine> make_cpu_engine(const Problem& problem, const Tensors& tensors,
                                        int threads);

}  // namespace gpubench::rnn
