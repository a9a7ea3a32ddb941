#include "kernels/user_kernel/operand.h"

#include <fmt/format.h>

#include <cstring>

#include "core/files.h"
#include "core/heartbeat.h"
#include "core/large_vector.h"

namespace gpubench::user_kernel {
namespace {

std::string hash_of(std::span<const std::byte> bytes) {
  return content_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

Operand::Operand(Slot slot, TensorFiles& files, Device& device, Stream& stream)
    : slot_(std::move(slot)), stream_(stream) {
  if (!slot_.is_buffer()) {
    store_element(slot_.type, slot_.value, passed_.data());
    return;
  }
  // Each has guards of its own, or a kernel that ran past the end could copy one onto another.
  const Guards guards{kGuardBytes, kGuardBytes, std::hash<std::string>()(slot_.argument->name)};
  buffer_ = std::make_unique<GuardedBuffer>(device, stream, Placement{}, slot_.bytes(), guards);
  buffer_->write_guards();
  const void* const address = data();
  std::memcpy(passed_.data(), static_cast<const void*>(&address), sizeof(address));
  if (!slot_.argument->init) {
    poison(false);
    return;
  }
  Slot with_spares = slot_;
  with_spares.count += slot_.spare_count();
  const Bytes values = slot_.initial ? files.load(*slot_.initial, slot_) : generate(with_spares);
  const std::span<const std::byte> contents = std::span(values).first(slot_.bytes());
  stream.write(buffer_->place(), contents);
  if (slot_.pool_bytes() > 0) pool_ = device.upload(stream, values);
  if (!slot_.is_restored()) input_hash_ = hash_of(contents);
  heartbeat();
}

void* Operand::data() { return slot_.is_buffer() ? buffer_->on(stream_) : passed(); }

void Operand::restore() {
  if (slot_.is_restored()) stream_.copy(buffer_->place(), {pool_, offset_}, slot_.bytes());
}

void Operand::draw(std::uint64_t number) {
  if (!slot_.is_drawn()) return;
  // Being odd, it visits every place in a power of two.
  constexpr std::uint64_t kStride = 0x9e3779b1;
  const std::size_t spare = slot_.spare_count();
  const std::size_t start =
      number < 2 ? number * spare : (spare / 2) + (number * kStride % (spare / 2));
  offset_ = start * size_of(slot_.type);
  if (!slot_.is_restored()) stream_.copy(buffer_->place(), {pool_, offset_}, slot_.bytes());
}

void Operand::poison(bool for_reference) {
  if (!slot_.is_buffer() || slot_.argument->role == Role::in) return;
  stream_.fill(buffer_->place(), poison_for(slot_.type, for_reference), slot_.bytes());
}

Bytes Operand::read() {
  Bytes contents;
  read(contents);
  return contents;
}

void Operand::read(Bytes& into) {
  if (into.empty()) into = large_vector<std::byte>(slot_.bytes());
  stream_.read(into, buffer_->place());
  heartbeat();
}

void Operand::write(const Bytes& contents) {
  stream_.write(buffer_->place(), contents);
  heartbeat();
}

Bytes Operand::read_initial() {
  restore();
  return read();
}

void Operand::write_initial(const Bytes& contents) {
  if (slot_.is_restored()) stream_.write(pool_, contents);
  write(contents);
}

void Operand::check_untouched(std::string_view who) {
  if (!slot_.is_buffer()) return;
  check_guards(who);
  if (input_hash_.empty()) return;
  Bytes contents = read();
  const std::string found = hash_of(contents);
  if (offset_ != 0) stream_.read(contents, {pool_, offset_});
  if (found != (offset_ == 0 ? input_hash_ : hash_of(contents))) {
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: {} changed buffer {}, whose role is 'in'", who,
                                  in_quotes(slot_.argument->name)));
  }
}

void Operand::check_guards(std::string_view who) {
  const std::optional<WrongByte> wrong = buffer_->find_overrun(slot_.bytes());
  if (!wrong) return;
  const bool is_after = wrong->offset >= 0;
  const auto width = static_cast<std::int64_t>(size_of(slot_.type));
  const std::int64_t element = (is_after ? wrong->offset : wrong->offset - width + 1) / width;
  throw CaseFailure(
      Failure::wrong_result,
      fmt::format("wrong result: {} wrote {} of buffer {}, in its guard band: at element {} of {}",
                  who, is_after ? "past the end" : "before the start",
                  in_quotes(slot_.argument->name), element, slot_.count));
}

}  // namespace gpubench::user_kernel
