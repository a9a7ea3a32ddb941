// The interface that every back end implements. Calls that fail throw CaseFailure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "device/buffer.h"
#include "device/kernel_image.h"
#include "device/module.h"
#include "device/tracer.h"
#include "model/device_info.h"
#include "model/work.h"

namespace gpubench {

struct LaunchShape {
  std::uint32_t blocks = 1;
  std::uint32_t threads = 1;
  // For simt::launch_shared, in a kernel from Device::load_with_launch_shared.
  std::uint32_t shared_bytes = 0;
  // All blocks are resident at once, or the launch is refused. Needs DeviceInfo::has_grid_barrier.
  bool cooperative = false;
};

// A loaded kernel that takes one `Args`. It is valid while its device is open.
template <typename Args>
struct Kernel {
  static_assert(std::is_trivially_copyable_v<Args>);
  void* handle = nullptr;
};

// Where a copy or fill starts. A buffer stands for its first byte.
struct BufferOffset {
  BufferOffset(Buffer& in, std::size_t at = 0) : buffer(in), offset(at) {}

  Buffer& buffer;
  std::size_t offset;
};

// A moment on the stream that made it, for timing.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record() = 0;
  // Both must have been reached. Devices have been known to answer with a negative time.
  [[nodiscard]] virtual double seconds_since(const Event& start) const = 0;
};

// The end of the work that a stream held when the marker was made.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual void wait() = 0;
};

// Captured work, to be queued again on the stream that made it.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void launch() = 0;
};

// A queue of work that runs in order. There is no current or default one.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  virtual ~Stream() = default;

  // These return once the work is queued, though they may wait when memory is pageable or all on
  // the host. Ranges have any size and alignment, and must not overlap.
  void copy(BufferOffset to, BufferOffset from, std::size_t bytes);
  void fill(BufferOffset to, std::uint8_t value, std::size_t bytes);
  void fill(Buffer& buffer, std::uint8_t value) { fill(buffer, value, buffer.size()); }
  template <typename Args>
  void launch(Kernel<Args> kernel, LaunchShape shape, Args args) {
    enqueue_kernel(kernel.handle, shape, &args);
  }

  // These return once it is done.
  void copy_and_wait(BufferOffset to, BufferOffset from, std::size_t bytes);
  void fill_and_wait(BufferOffset to, std::uint8_t value, std::size_t bytes);
  void write(BufferOffset to, std::span<const std::byte> from);
  void read(std::span<std::byte> to, BufferOffset from);
  template <typename T = std::byte>
  std::vector<T> read(Buffer& from) {
    std::vector<T> values(from.size() / sizeof(T));
    read(std::as_writable_bytes(std::span(values)), from);
    return values;
  }

  virtual void synchronize() = 0;
  // For destructors: waits, and leaves a fault for the next call to report.
  virtual void drain() noexcept = 0;

  virtual std::unique_ptr<Marker> mark() = 0;
  // Later work waits for the marker, of any stream of this back end. The host does not.
  virtual void wait_for(const Marker& marker) = 0;

  // These need DeviceInfo::has_events and has_graphs.
  virtual std::unique_ptr<Event> make_event();
  virtual std::unique_ptr<Graph> capture(const std::function<void()>& enqueue);
  // The driver's handle, for a vendor's library. It also makes the device current. Null on the CPU.
  virtual void* native_handle() { return nullptr; }

 private:
  void transfer(Endpoint to, Endpoint from, std::size_t bytes);

  // At least one byte, and at least one end in device or managed memory. The host does the others
  // itself.
  virtual void enqueue_copy(Endpoint to, Endpoint from, std::size_t bytes) = 0;
  virtual void enqueue_fill(std::byte* to, std::uint8_t value, std::size_t bytes) = 0;
  virtual void enqueue_kernel(void* kernel, LaunchShape shape, void* args);
};

class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  virtual std::shared_ptr<Stream> make_stream() = 0;
  // The contents are undefined. A GPU's host memory is put on that NUMA node; by default on the
  // GPU's own, unless the process was given a memory policy.
  Buffer allocate(Memory memory, std::size_t bytes, std::optional<int> numa_node = {});
  template <typename T>
  Buffer upload(Stream& stream, const std::vector<T>& values) {
    Buffer buffer = allocate(Memory::device, values.size() * sizeof(T));
    stream.write(buffer, std::as_bytes(std::span(values)));
    return buffer;
  }

  // Needs DeviceInfo::runs_simt. Its first launch may wait for a loader or a compiler.
  template <typename Args>
  Kernel<Args> load(const KernelImage& image, const std::string& entry) {
    return {load_kernel(image, entry)};
  }

  // For a kernel that may be launched with up to DeviceInfo::shared_bytes.
  template <typename Args>
  Kernel<Args> load_with_launch_shared(const KernelImage& image, const std::string& entry) {
    const Kernel<Args> kernel = load<Args>(image, entry);
    grant_shared_memory(kernel.handle);
    return kernel;
  }

  // PTX, a cubin, a fatbin or a code object, for CUDA and HIP. The failure is `declined` if it is
  // not for this GPU or this driver, and `compile_error` if it is damaged.
  virtual std::unique_ptr<Module> load_module(const std::string& code);
  // Writes a CUtensorMap. The failure is `bad_launch` if the driver refuses the tensor.
  virtual void encode_tensor_map(const TiledTensor& tensor,
                                 std::span<std::byte, kTensorMapBytes> map);
  // Waits for every stream, a library's own included.
  virtual void synchronize() {}
  // Work can ask the cache to keep lines, which no sweep would then displace. The first makes the
  // stream forget that it asked. The second gives `sweep` all of the cache. Both may wait.
  virtual void reset_cache_policy(Stream& /*stream*/) {}
  virtual void without_persisting_lines(Stream& /*stream*/, const std::function<void()>& sweep) {
    sweep();
  }

  // Any device of this back end, itself included. It stays open as long as this one.
  Device& open_other(int index);
  // Makes the memory of one of DeviceInfo::peers addressable from this device.
  virtual void reach(Device& peer);
  // Both of the above.
  Device& open_peer(int index);
  // Says so if, since the last call, host memory of this device or of one that it opened was not
  // found on the NUMA node where it belongs.
  std::optional<std::string> take_misplacement();

  // For a profiler, if one is attached: nested ranges on its timeline, and when it should record.
  virtual void push_range(const char* /*name*/) {}
  virtual void pop_range() noexcept {}
  virtual void set_profiling(bool /*is_on*/) {}

  // Starts it, if it has not started. The failure is `bad_timer` if it cannot.
  virtual Tracer& tracer();

  virtual Telemetry read_telemetry() { return {}; }
  // Cheap enough to ask between samples.
  virtual ThrottleReasons throttle_reasons() { return {}; }
  virtual std::optional<double> clock_hz() { return std::nullopt; }
  // Since some moment, for the whole card. It rises in steps, some tens of milliseconds apart.
  virtual std::optional<double> energy_joules() { return std::nullopt; }
  // Those that can be read. A name that ends in "uncorrected" counts errors that lost data.
  virtual Counters error_counts() { return {}; }

 private:
  virtual Buffer obtain(Memory memory, std::size_t bytes) = 0;
  virtual std::unique_ptr<Device> open_sibling(int index);
  virtual void* load_kernel(const KernelImage& image, const std::string& entry);
  virtual void grant_shared_memory(void* /*kernel*/) {}

  DeviceInfo info_;
  std::map<int, std::unique_ptr<Device>> others_;
  std::optional<std::string> misplacement_;
};

// An NVTX or ROCTX range.
class ProfilerRange {
 public:
  ProfilerRange(Device& device, const char* name) : device_(device) { device.push_range(name); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { device_.pop_range(); }

 private:
  Device& device_;
};

}  // namespace gpubench
