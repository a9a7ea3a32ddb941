#include "device/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "device/numa.h"

namespace gpubench {
namespace {

[[noreturn]] void lacks(const std::string& feature) {
  throw std::logic_error("this device has no " + feature + ", as its DeviceInfo says");
}

bool is_the_drivers(Memory memory) { return memory == Memory::device || memory == Memory::managed; }

}  // namespace

void Stream::copy(BufferOffset to, BufferOffset from, std::size_t bytes) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, bytes);
  const Endpoint source = from.buffer.endpoint(*this, from.offset, bytes);
  if (&to.buffer == &from.buffer &&
      std::max(to.offset, from.offset) - std::min(to.offset, from.offset) < bytes) {
    throw std::logic_error("a copy overlaps its source");
  }
  transfer(target, source, bytes);
}

void Stream::fill(BufferOffset to, std::uint8_t value, std::size_t bytes) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, bytes);
  if (bytes == 0) return;
  if (target.memory == Memory::device) {
    enqueue_fill(target.address, value, bytes);
  } else {
    synchronize();
    std::memset(target.address, value, bytes);
  }
}

void Stream::copy_and_wait(BufferOffset to, BufferOffset from, std::size_t bytes) {
  copy(to, from, bytes);
  synchronize();
}

void Stream::fill_and_wait(BufferOffset to, std::uint8_t value, std::size_t bytes) {
  fill(to, value, bytes);
  synchronize();
}

void Stream::write(BufferOffset to, std::span<const std::byte> from) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, from.size());
  transfer(target, {const_cast<std::byte*>(from.data())}, from.size());
  synchronize();
}

void Stream::read(std::span<std::byte> to, BufferOffset from) {
  const Endpoint source = from.buffer.endpoint(*this, from.offset, to.size());
  transfer({to.data()}, source, to.size());
  synchronize();
}

void Stream::transfer(Endpoint to, Endpoint from, std::size_t bytes) {
  if (bytes == 0) return;
  if (is_the_drivers(to.memory) || is_the_drivers(from.memory)) {
    enqueue_copy(to, from, bytes);
  } else {
    synchronize();
    std::memcpy(to.address, from.address, bytes);
  }
}

std::unique_ptr<Event> Stream::make_event() { lacks("events"); }

std::unique_ptr<Graph> Stream::capture(const std::function<void()>& /*enqueue*/) {
  lacks("graphs");
}

void Stream::enqueue_kernel(void* /*kernel*/, LaunchShape /*shape*/, void* /*args*/) {
  lacks("SIMT kernels");
}

Buffer Device::allocate(Memory memory, std::size_t bytes, std::optional<int> numa_node) {
  if (memory == Memory::device || bytes == 0) return obtain(memory, bytes);
  if (!numa_node && info_.numa_node && !numa::has_policy()) numa_node = info_.numa_node;
  if (!numa_node) return obtain(memory, bytes);

  const numa::ScopedBinding binding(*numa_node);
  Buffer buffer = obtain(memory, bytes);
  if (memory != Memory::pinned) touch_pages(buffer.host());  // A page is placed when first used.
  const std::vector<int> found = numa::nodes_holding(buffer.host());
  const auto elsewhere = std::ranges::find_if(found, [&](int node) { return node != *numa_node; });
  if (elsewhere != found.end()) {
    misplacement_ = fmt::format("host memory for {} lies on NUMA node {}, and not on node {}",
                                info_.id, *elsewhere, *numa_node);
  } else if (found.empty() && !binding.holds()) {
    misplacement_ =
        fmt::format("host memory for {} could not be bound to NUMA node {}", info_.id, *numa_node);
  }
  return buffer;
}

std::optional<std::string> Device::take_misplacement() {
  for (const auto& [index, other] : others_) {
    if (other->misplacement_) misplacement_ = std::exchange(other->misplacement_, std::nullopt);
  }
  return std::exchange(misplacement_, std::nullopt);
}

void Device::encode_tensor_map(const TiledTensor& /*tensor*/,
                               std::span<std::byte, kTensorMapBytes> /*map*/) {
  throw std::logic_error("this back end has no tensor maps");
}

std::unique_ptr<Module> Device::load_module(const std::string& /*code*/) {
  throw CaseFailure(Failure::declined, info_.id + " cannot load a user's GPU code");
}

Tracer& Device::tracer() { throw CaseFailure(Failure::bad_timer, info_.id + " has no tracer"); }

Device& Device::open_other(int index) {
  if (index == info_.index) return *this;
  if (!others_.contains(index)) others_.emplace(index, open_sibling(index));
  return *others_.at(index);
}

Device& Device::open_peer(int index) {
  Device& peer = open_other(index);
  reach(peer);
  return peer;
}

void Device::reach(Device& /*peer*/) { lacks("peers"); }

std::unique_ptr<Device> Device::open_sibling(int /*index*/) { lacks("others of its kind"); }

void* Device::load_kernel(const KernelImage& /*image*/, const std::string& /*entry*/) {
  lacks("SIMT kernels");
}

}  // namespace gpubench
