// Memory, peers and modules, for CUDA and HIP.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "backends/driver/driver_module.h"
#include "backends/driver/driver_stream.h"
#include "backends/error_counts.h"
#include "backends/opening.h"
#include "core/units.h"

namespace gpubench::driver {

// A `Vendor` has:
//
//   the types Api and Sensors, which are made from a DeviceInfo
//   static BackendReport list()
//   static const void* code_for(const KernelImage&, const DeviceInfo&)
//   static std::string why_refused(const DeviceInfo&, int result), which is empty unless the result
//       means that the device cannot load this build's code
template <typename Vendor>
class DriverDevice : public Device {
 public:
  using Api = typename Vendor::Api;

  explicit DriverDevice(const DeviceInfo& info)
      : Device(info), context_(info.index), sensors_(info) {}

  std::shared_ptr<Stream> make_stream() override {
    return std::make_shared<DriverStream<Api>>(context_);
  }

  // Asking twice is an error, which compute-sanitizer counts. A user's library may have asked
  // first.
  void reach(Device& peer) override {
    if (reached_.contains(peer.info().index)) return;
    context_.activate();
    const int result = dynamic_cast<DriverDevice&>(peer).context_.let_current_device_in();
    if (result != kSuccess && result != kPeerAccessAlreadyEnabled) {
      fail<Api>(result, "enabling peer access");
    }
    reached_.insert(peer.info().index);
  }

  std::unique_ptr<Module> load_module(const std::string& code) override {
    context_.activate();
    return std::make_unique<DriverModule<Api>>(code, info());
  }

  void synchronize() override {
    context_.activate();
    api().CtxSynchronize();
  }

  Telemetry read_telemetry() override {
    Telemetry state = sensors_.read();
    if (state.pcie_width && !peer_width_) peer_width_ = widest_link_of_peers();
    if (peer_width_ > 0) state.pcie_peer_width = std::max(state.pcie_peer_width, peer_width_);
    return state;
  }

  ThrottleReasons throttle_reasons() override { return sensors_.throttle_reasons(); }
  std::optional<double> clock_hz() override { return sensors_.clock_hz(); }
  std::optional<double> energy_joules() override {
    const bool is_whole_card = !info().mig && info().partition.empty();
    return is_whole_card ? sensors_.energy_joules() : std::nullopt;
  }
  Counters error_counts() override {
    Counters counts = sensors_.error_counts();
    counts.merge(read_kernel_error_counts(info().pci_address));
    return counts;
  }

 protected:
  static const Api& api() { return Api::get(); }
  [[nodiscard]] const typename Api::Context& context() const { return context_; }

 private:
  using Address = typename Api::Address;

  // Only of those that this process may use, since asking would start the others. Zero if none
  // says.
  [[nodiscard]] int widest_link_of_peers() const {
    int widest = 0;
    if (info().gpu_count == 1) return widest;
    for (const DeviceInfo& other : Vendor::list().devices) {
      if (other.name != info().name || other.pci_address == info().pci_address) continue;
      widest = std::max(widest, typename Vendor::Sensors(other).read().pcie_width.value_or(0));
    }
    return widest;
  }

  std::unique_ptr<Device> open_sibling(int index) override {
    return std::make_unique<DriverDevice>(Vendor::list().devices.at(index));
  }

  Buffer obtain(Memory memory, std::size_t bytes) override {
    if (bytes == 0) return {};
    if (memory == Memory::pageable) return {Buffer::heap_storage(bytes), nullptr, bytes, memory};
    context_.activate();
    if (memory == Memory::pinned) return allocate_pinned(bytes);
    return memory == Memory::device ? allocate_on_device(bytes) : allocate_managed(bytes);
  }

  // Managed memory counts as taken, though the driver does not count pages that are on the host.
  [[nodiscard]] std::size_t free_bytes() const {
    std::size_t free = 0;
    std::size_t total = 0;
    api().MemGetInfo(&free, &total);
    return free - std::min(free, managed_bytes_);
  }

  [[noreturn]] void run_out(std::size_t bytes, const char* how) const {
    throw CaseFailure(
        Failure::out_of_memory,
        fmt::format("out of memory: could not allocate {} {} {}, where {} of {} is free",
                    format_bytes(static_cast<double>(bytes)), how, info().id,
                    format_bytes(static_cast<double>(free_bytes())),
                    format_bytes(static_cast<double>(info().memory_bytes))));
  }

  Buffer allocate_on_device(std::size_t bytes) {
    if (managed_bytes_ > 0 && bytes > free_bytes()) run_out(bytes, "on");
    Address address{};
    if (!api().MemAlloc.allowing(kOutOfMemory, &address, bytes)) run_out(bytes, "on");
    auto* const block = std::bit_cast<std::byte*>(address);
    Buffer::Storage storage(block, [address](std::byte*) { api().MemFree.attempt(address); });
    return {std::move(storage), block, bytes, Memory::device};
  }

  // The driver would grant more than is free, and then evict pages, which can stall the machine.
  Buffer allocate_managed(std::size_t bytes) {
    if (bytes > free_bytes()) run_out(bytes, "of managed memory for");
    Address address{};
    api().MemAllocManaged(&address, bytes, kAttachGlobal);
    auto* const block = std::bit_cast<std::byte*>(address);
    managed_bytes_ += bytes;
    Buffer::Storage storage(block, [this, address, bytes](std::byte*) {
      api().MemFree.attempt(address);
      managed_bytes_ -= bytes;
    });
    return {std::move(storage), block, bytes, Memory::managed};
  }

  static Buffer allocate_pinned(std::size_t bytes) {
    void* host = nullptr;
    api().MemHostAlloc(&host, bytes, Api::kPinnedFlags);
    Buffer::Storage storage(static_cast<std::byte*>(host),
                            [](std::byte* block) { api().MemFreeHost.attempt(block); });
    Address mapped{};
    api().MemHostGetDevicePointer(&mapped, host, 0U);
    return {std::move(storage), std::bit_cast<std::byte*>(mapped), bytes, Memory::pinned};
  }

  void* load_kernel(const KernelImage& image, const std::string& entry) override {
    context_.activate();
    auto& module = modules_[&image];
    if (!module) {
      typename Api::Module loaded = nullptr;
      check_load(api().ModuleLoadData.attempt(&loaded, Vendor::code_for(image, info())));
      module.reset(loaded);
    }
    // With lazy loading, this is the call that puts the kernel on the device.
    typename Api::Function function = nullptr;
    check_load(api().ModuleGetFunction.attempt(&function, module.get(), entry.c_str()));
    return function;
  }

  // CUDA gives a kernel more than 48 KiB only if it asks.
  void grant_shared_memory(void* kernel) override {
    if constexpr (requires { Api::kMostLaunchSharedBytes; }) {
      api().FuncSetAttribute(static_cast<typename Api::Function>(kernel),
                             Api::kMostLaunchSharedBytes, static_cast<int>(info().shared_bytes));
    }
  }

  void check_load(int result) const {
    if (result == kSuccess) return;
    const std::string why = Vendor::why_refused(info(), result);
    if (why.empty()) fail<Api>(result, "loading a kernel");
    throw no_kernels_for(info(), fmt::format("{}. The driver said {}", why, Api::describe(result)));
  }

  typename Api::Context context_;
  typename Vendor::Sensors sensors_;
  std::map<const KernelImage*, Handle<Api, typename Api::Module, &Api::ModuleUnload>> modules_;
  std::size_t managed_bytes_ = 0;
  std::set<int> reached_;
  std::optional<int> peer_width_;
};

}  // namespace gpubench::driver
