#include "backends/cuda/cuda_stream.h"

#include <cstring>

namespace gpubench::cuda {
namespace {

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const ContextOwner& device) : device_(device) {
    device.activate();
    CUstream stream = nullptr;
    driver().StreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    stream_.reset(stream);
  }

  // For a driver call that follows at once.
  [[nodiscard]] CUstream native() const {
    device_.activate();
    return stream_.get();
  }

  void synchronize() override { driver().StreamSynchronize(native()); }
  void drain() noexcept override { driver().StreamSynchronize.attempt(stream_.get()); }
  std::unique_ptr<Event> make_event() override;
  std::unique_ptr<Graph> capture(const std::function<void()>& enqueue) override;

 private:
  void enqueue_copy(Endpoint to, Endpoint from, std::size_t bytes) override {
    const bool to_device = to.memory == Memory::device;
    const bool from_device = from.memory == Memory::device;
    if (to_device && !from_device) {
      driver().MemcpyHtoDAsync(to_driver(to.address), from.address, bytes, native());
    } else if (from_device && !to_device) {
      driver().MemcpyDtoHAsync(to.address, to_driver(from.address), bytes, native());
    } else if (to_device) {
      // Also between peers, whose addresses are unified. A graph may refuse cuMemcpyPeerAsync.
      driver().MemcpyAsync(to_driver(to.address), to_driver(from.address), bytes, native());
    } else {
      synchronize();
      std::memcpy(to.address, from.address, bytes);
    }
  }

  void enqueue_fill(Endpoint to, std::uint8_t value, std::size_t bytes) override {
    if (to.memory == Memory::device) {
      driver().MemsetD8Async(to_driver(to.address), value, bytes, native());
    } else {
      synchronize();
      std::memset(to.address, value, bytes);
    }
  }

  void enqueue_kernel(void* kernel, LaunchShape shape, void* args) override {
    driver().LaunchKernel(static_cast<CUfunction>(kernel), shape.blocks, 1U, 1U, shape.threads, 1U,
                          1U, 0U, native(), &args, nullptr);
  }

  const ContextOwner& device_;
  Handle<CUstream, &Driver::StreamDestroy> stream_;
};

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(const CudaStream& stream) : stream_(stream) {
    CUevent event = nullptr;
    driver().EventCreate(&event, CU_EVENT_DEFAULT);
    event_.reset(event);
  }

  void record() override { driver().EventRecord(event_.get(), stream_.native()); }

  [[nodiscard]] double seconds_since(const Event& start) const override {
    float milliseconds = 0;
    driver().EventElapsedTime(&milliseconds, dynamic_cast<const CudaEvent&>(start).event_.get(),
                              event_.get());
    return static_cast<double>(milliseconds) / 1e3;
  }

 private:
  const CudaStream& stream_;
  Handle<CUevent, &Driver::EventDestroy> event_;
};

class CudaGraph final : public Graph {
 public:
  CudaGraph(const CudaStream& stream, CUgraph graph) : stream_(stream) {
    CUgraphExec executable = nullptr;
    driver().GraphInstantiateWithFlags(&executable, graph, 0ULL);
    executable_.reset(executable);
    driver().GraphUpload(executable, stream.native());
  }

  void launch() override { driver().GraphLaunch(executable_.get(), stream_.native()); }

 private:
  const CudaStream& stream_;
  Handle<CUgraphExec, &Driver::GraphExecDestroy> executable_;
};

std::unique_ptr<Event> CudaStream::make_event() {
  device_.activate();
  return std::make_unique<CudaEvent>(*this);
}

std::unique_ptr<Graph> CudaStream::capture(const std::function<void()>& enqueue) {
  driver().StreamBeginCapture(native(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  CUgraph captured = nullptr;
  Handle<CUgraph, &Driver::GraphDestroy> graph;
  try {
    enqueue();
  } catch (...) {
    driver().StreamEndCapture.attempt(stream_.get(), &captured);
    graph.reset(captured);
    throw;
  }
  driver().StreamEndCapture(native(), &captured);
  graph.reset(captured);
  return std::make_unique<CudaGraph>(*this, captured);
}

}  // namespace

ContextOwner::ContextOwner(const DeviceInfo& info) : Device(info) {
  driver().DeviceGet(&handle_, info.index);
  driver().DevicePrimaryCtxRetain(&context_, handle_);
}

ContextOwner::~ContextOwner() { driver().DevicePrimaryCtxRelease.attempt(handle_); }

std::shared_ptr<Stream> make_cuda_stream(const ContextOwner& device) {
  return std::make_shared<CudaStream>(device);
}

}  // namespace gpubench::cuda
