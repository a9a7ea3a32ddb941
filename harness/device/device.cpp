#include "device/device.h"

#include <stdexcept>

namespace gpubench {
namespace {

[[noreturn]] void lacks(const std::string& feature) {
  throw std::logic_error("this device has no " + feature + ", as its DeviceInfo says");
}

}  // namespace

void Stream::copy(Buffer& to, Buffer& from, std::size_t bytes) {
  if (bytes != 0) enqueue_copy(to.endpoint(*this, 0, bytes), from.endpoint(*this, 0, bytes), bytes);
}

void Stream::fill(Buffer& buffer, std::uint8_t value) {
  const std::size_t bytes = buffer.size();
  if (bytes != 0) enqueue_fill(buffer.endpoint(*this, 0, bytes), value, bytes);
}

void Stream::write(Buffer& to, std::size_t offset, std::span<const std::byte> from) {
  if (from.empty()) return;
  enqueue_copy(to.endpoint(*this, offset, from.size()), {const_cast<std::byte*>(from.data())},
               from.size());
  synchronize();
}

void Stream::read(std::span<std::byte> to, Buffer& from, std::size_t offset) {
  if (to.empty()) return;
  enqueue_copy({to.data()}, from.endpoint(*this, offset, to.size()), to.size());
  synchronize();
}

std::unique_ptr<Event> Stream::make_event() { lacks("events"); }

std::unique_ptr<Graph> Stream::capture(const std::function<void()>& /*enqueue*/) {
  lacks("graphs");
}

void Stream::enqueue_kernel(void* /*kernel*/, LaunchShape /*shape*/, void* /*args*/) {
  lacks("SIMT kernels");
}

Device& Device::open_peer(int /*index*/) { lacks("peers"); }

void* Device::load_kernel(const KernelImage& /*image*/, const std::string& /*entry*/) {
  lacks("SIMT kernels");
}

}  // namespace gpubench
