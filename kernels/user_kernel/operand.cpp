#include "kernels/user_kernel/operand.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/heartbeat.h"
#include "core/large_vector.h"
#include "core/random.h"

namespace gpubench::user_kernel {

Operand::Operand(Slot slot, TensorFiles& files, Device& device, Stream& stream)
    : slot_(std::move(slot)),
      stream_(stream),
      stride_(slide_stride(device.info())),
      device_checksum_(device, stream) {
  if (!slot_.is_buffer()) {
    store_element(slot_.type, slot_.value, scalar_.data());
    return;
  }
  // Each has guards of its own, or a kernel that ran past the end could copy one onto another.
  const Guards guards{kGuardBytes, kGuardBytes + (slides_ ? kSlideBytes : 0),
                      std::hash<std::string>()(slot_.argument->name)};
  buffer_ = std::make_unique<GuardedBuffer>(device, stream, Placement{}, slot_.bytes(), guards);
  buffer_->write_guards();
  address_ = buffer_->on(stream);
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
  suite_checksum_ = user_kernel::checksum(contents);
  heartbeat();
}

std::string Operand::describe() const {
  if (!slot_.is_buffer())
    return fmt::format("{} {}", name_of(slot_.type), user_kernel::checksum(scalar_));
  return fmt::format("{} {} {} {} {}", name_of(slot_.type), slot_.shape,
                     name_of(slot_.argument->role), slot_.pool_bytes(), suite_checksum_);
}

void Operand::restore() {
  if (!slot_.is_restored()) return;
  restored_from_ = offset_ + shift_;
  overwritten_.clear();
  stream_.copy(buffer_->place(), {pool_, restored_from_}, slot_.bytes());
}

void Operand::draw(const Draw& draw) {
  const std::size_t width = size_of(slot_.type);
  // Each lap starts one element further into a stride, and never at its start, as the suite's and
  // the second draw do. When those places are used up, the pool gets another order.
  const std::size_t places = (stride_ / width) - 1;
  const bool fresh = draw.kind == Draw::Kind::fresh;
  shuffle_pool(fresh ? draw.lap / places : 0);
  if (fresh) {
    offset_ = (draw.stride * stride_) + ((1 + (draw.lap % places)) * width);
  } else {
    offset_ = draw.kind == Draw::Kind::suite ? 0 : (slot_.spare_count() * width) - kSlideBytes;
    retract();
  }
  overwritten_.clear();
  extension_ = 0;
  displacement_ = moves() ? draw.displacement * stride_ : 0;
  if (!slides_) return;
  if (displacement_ > 0) {
    keep_guard(displacement_);
    // So that code which still reads the usual address is always wrong.
    stream_.fill(at(0), poison_for(slot_.type, false), displacement_);
  }
  stream_.copy(at(displacement_), {pool_, offset_}, slot_.bytes());
}

void Operand::overwrite(std::size_t bytes, std::uint64_t generation, bool anew) {
  constexpr std::size_t kPieces = 16;
  const std::size_t width = size_of(slot_.type);
  const std::size_t pieces = bytes < slot_.bytes() ? kPieces : 1;
  const std::size_t period = slot_.count / pieces;
  const std::size_t length = std::min(bytes / width / pieces, period);
  const std::size_t phase = Random(generation).below(period - length + 1);
  Slot part = slot_;
  part.count = pieces * length;
  Bytes values = generate(part, generation);
  overwritten_at_ = window();
  overwritten_.resize(values.size());
  const auto place = [&](std::size_t i) { return at(window() + (((i * period) + phase) * width)); };
  const auto piece = [&](std::size_t i) {
    return std::span(overwritten_).subspan(i * length * width, length * width);
  };
  for (std::size_t i = 0; i < pieces; ++i) stream_.read(piece(i), place(i));
  if (anew) overwritten_.swap(values);
  for (std::size_t i = 0; i < pieces; ++i) stream_.write(place(i), piece(i));
  heartbeat();
}

// Every fresh draw starts in the part that this shuffles.
void Operand::shuffle_pool(std::uint64_t order) {
  if (order == pool_order_) return;
  if (pool_start_.empty()) {
    pool_start_.resize(std::min(pool_.size(), 2 * kSlideBytes));
    stream_.read(pool_start_, pool_);
  }
  Bytes values = pool_start_;
  const std::size_t width = size_of(slot_.type);
  Random random(order);
  for (std::size_t i = order == 0 ? 0 : values.size() / width; i > 1; --i) {
    std::byte* const last = &values[(i - 1) * width];
    std::swap_ranges(last, last + width, &values[random.below(i - 1) * width]);
  }
  stream_.write(pool_, values);
  pool_order_ = order;
}

BufferOffset Operand::at(std::size_t offset) {
  const BufferOffset start = buffer_->place();
  return {start.buffer, start.offset + offset};
}

void Operand::extend(std::size_t strides) {
  if (!slides_ || strides == 0) return;
  extension_ = strides * stride_;
  keep_guard(extension_);
  stream_.copy(at(slot_.bytes()), {pool_, offset_ + slot_.bytes()}, extension_);
  // Each launch reads one stride that the one before did not, and must find that in the cache too.
  device_checksum_.queue(address_, extension_);
}

void Operand::keep_guard(std::size_t bytes) {
  const std::size_t kept = under_extension_.size();
  if (kept >= bytes) return;
  under_extension_.resize(bytes);
  stream_.read(std::span(under_extension_).subspan(kept), at(slot_.bytes() + kept));
}

void Operand::retract() {
  if (!under_extension_.empty()) stream_.write(at(slot_.bytes()), under_extension_);
  under_extension_.clear();
  extension_ = 0;
}

void Operand::poison(bool for_reference) {
  if (!slot_.is_buffer() || slot_.argument->role == Role::in) return;
  stream_.fill(buffer_->place(), poison_for(slot_.type, for_reference), slot_.bytes());
}

void Operand::make_stale() {
  if (slot_.argument->is_output()) stream_.fill(buffer_->place(), kStale, slot_.bytes());
}

void Operand::hide(Device& device) {
  if (pool_.size() == 0 && hidden_.size() == 0) {
    hidden_ = device.allocate(Memory::device, slot_.bytes());
    stream_.copy(hidden_, buffer_->place(), slot_.bytes());
  }
  stream_.fill(buffer_->place(), 0, slot_.bytes());
}

void Operand::reveal() {
  stream_.copy(buffer_->place(), pool_.size() > 0 ? pool_ : hidden_, slot_.bytes());
}

bool Operand::holds(std::uintptr_t address) const {
  const std::size_t bytes = slot_.bytes() + (slides_ ? kSlideBytes : 0);
  return buffer_ && address - reinterpret_cast<std::uintptr_t>(address_) < bytes;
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

std::uint64_t Operand::checksum() {
  heartbeat();
  return is_large() ? device_checksum_.of(address_, slot_.bytes()) : user_kernel::checksum(read());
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

bool Operand::holds_what_was_restored() {
  if (!overwritten_.empty()) return read() == overwritten_;
  Bytes restored(slot_.bytes());
  stream_.read(restored, {pool_, restored_from_});
  return read() == restored;
}

bool Operand::holds_its_draw() {
  if (slot_.is_restored()) return holds_what_was_restored();
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
  Bytes found(overwritten_.size());
  if (!found.empty()) {
    stream_.read(found, at(overwritten_at_));
    if (std::memcmp(found.data(), overwritten_.data(), found.size()) != 0) return false;
    stream_.copy(at(overwritten_at_), {pool_, offset_ + overwritten_at_}, found.size());
    overwritten_.clear();
  }
  if (offset_ == 0 && checksum() != suite_checksum_) return false;
  const std::size_t end = slot_.bytes() + extension_;
  Bytes drawn;
  for (std::size_t from = offset_ == 0 ? slot_.bytes() : 0; from < end; from += kPieceBytes) {
    found.resize(std::min(kPieceBytes, end - from));
    drawn.resize(found.size());
    stream_.read(found, at(from));
    stream_.read(drawn, {pool_, offset_ + from});
    heartbeat();
    if (std::memcmp(found.data(), drawn.data(), found.size()) != 0) return false;
  }
  return true;
}

void Operand::check_untouched(std::string_view who) {
  if (!slot_.is_buffer()) return;
  const bool changed = slot_.argument->role == Role::in && !holds_its_draw();
  retract();
  check_guards(who);
  if (changed) {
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
