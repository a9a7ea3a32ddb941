// The implementations of the recurrence.
#pragma once

#include <memory>
#include <vector>

#include "kernels/rnn_relu/methods.h"
#include "kernels/rnn_relu/problem.h"
#include "workload/workload.h"

namespace gpubench::rnn_relu {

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

// All that an engine is made from. The device and the stream outlive it; the problem need not.
struct Setting {
  const Problem& problem;
  Tensors tensors;
  Method method;
  Device& device;
  Stream& stream;

  [[nodiscard]] Buffer upload(std::span<const float> values) const {
    return device.upload(stream, encode(values, tensors.dtype));
  }
  [[nodiscard]] Buffer zeros(std::size_t bytes) const {
    Buffer buffer = device.allocate(Memory::device, bytes);
    stream.fill(buffer, 0);
    return buffer;
  }
};

// Holds the weights in the layout that it likes; arranging them is not timed.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual void forward() = 0;
  // What one kernel leaves for the next, so that an earlier pass cannot stand in for it.
  virtual void poison_scratch() {}

  // As a Trial's.
  [[nodiscard]] virtual std::vector<Params> alternatives() const { return {}; }
  virtual void choose(const Params& /*alternative*/) {}
  [[nodiscard]] virtual std::vector<Note> warnings() const { return {}; }
  [[nodiscard]] virtual Counters counters() const { return {}; }
};

// `stepwise` and both persistent kernels.
std::unique_ptr<Engine> make_simt_engine(const Setting& setting);
std::unique_ptr<Engine> make_plain_cpu_engine(const Setting& setting);
std::unique_ptr<Engine> make_packed_engine(const Setting& setting);
// These throw Failure::declined if the library does not take the problem. cuDNN writes only the
// last of the layers' outputs.
std::unique_ptr<Engine> make_cudnn_engine(const Setting& setting);
std::unique_ptr<Engine> make_onednn_engine(const Setting& setting);

}  // namespace gpubench::rnn_relu
