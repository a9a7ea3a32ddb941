#include "device/device.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace gpubench {
namespace {

[[noreturn]] void lacks(const std::string& feature) {
  throw std::logic_error("this device has no " + feature + ", as its DeviceInfo says");
}

}  // namespace

void Stream::copy(Place to, Place from, std::size_t bytes) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, bytes);
  const Endpoint source = from.buffer.endpoint(*this, from.offset, bytes);
  if (&to.buffer == &from.buffer &&
      std::max(to.offset, from.offset) - std::min(to.offset, from.offset) < bytes) {
    throw std::logic_error("a copy overlaps its source");
  }
  transfer(target, source, bytes);
}

void Stream::copy_in_order_with(Stream& other, Place to, Place from, std::size_t bytes) {
  wait_for(*other.mark());
  copy(to, from, bytes);
  other.wait_for(*mark());
}

void Stream::fill(Place to, std::uint8_t value, std::size_t bytes) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, bytes);
  if (bytes == 0) return;
  if (target.memory == Memory::device) {
    enqueue_fill(target.address, value, bytes);
  } else {
    synchronize();
    std::memset(target.address, value, bytes);
  }
}

void Stream::copy_and_wait(Place to, Place from, std::size_t bytes) {
  copy(to, from, bytes);
  synchronize();
}

void Stream::fill_and_wait(Place to, std::uint8_t value, std::size_t bytes) {
  fill(to, value, bytes);
  synchronize();
}

void Stream::write(Place to, std::span<const std::byte> from) {
  const Endpoint target = to.buffer.endpoint(*this, to.offset, from.size());
  transfer(target, {const_cast<std::byte*>(from.data())}, from.size());
  synchronize();
}

void Stream::read(std::span<std::byte> to, Place from) {
  const Endpoint source = from.buffer.endpoint(*this, from.offset, to.size());
  transfer({to.data()}, source, to.size());
  synchronize();
}

void Stream::transfer(Endpoint to, Endpoint from, std::size_t bytes) {
  if (bytes == 0) return;
  if (to.memory == Memory::device || from.memory == Memory::device) {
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

Device& Device::open_peer(int /*index*/) { lacks("peers"); }

void* Device::load_kernel(const KernelImage& /*image*/, const std::string& /*entry*/) {
  lacks("SIMT kernels");
}

}  // namespace gpubench
