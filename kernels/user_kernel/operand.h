// One argument of a trial: a scalar's value, or a buffer between two guard bands.
//
// A random input is a window on a longer pool of random values, and a draw copies it from another
// place in that pool. The copy may run on for some strides past the buffer's end. The buffer's
// address can then slide along it, so that each launch of a batch has other values, with no write
// between them and nearly the same lines in the cache.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "device/device.h"
#include "kernels/common/guarded_buffer.h"
#include "kernels/user_kernel/checksum.h"
#include "kernels/user_kernel/contents.h"

namespace gpubench::user_kernel {

// On each side. It keeps the alignment of the allocation.
inline constexpr std::size_t kGuardBytes = 4096;

// The step by which an address slides: the alignment of a GPU's allocations, or a CPU's cache line.
inline std::size_t slide_stride(const DeviceInfo& device) { return device.is_gpu ? 256 : 64; }

// Where in its pool a random input starts.
struct Draw {
  enum class Kind : std::uint8_t {
    suite,
    second,
    fresh
  };  // Only the first two have known answers.

  Kind kind = Kind::suite;
  // A fresh one starts so many strides into the pool. Each lap of the pool gives other values.
  std::size_t stride = 0;
  std::uint64_t lap = 0;
  // A known one is put so many strides past the buffer's usual address.
  std::size_t displacement = 0;
};

// Checks throw CaseFailure.
class Operand {
 public:
  Operand(Slot slot, TensorFiles& files, Device& device, Stream& stream);

  [[nodiscard]] const Slot& slot() const { return slot_; }
  // Its type, shape and use, and the suite's values.
  [[nodiscard]] std::string describe() const;
  // Of what a kernel is passed: the scalar, or the buffer's address.
  [[nodiscard]] std::size_t passed_size() const {
    return slot_.is_buffer() ? sizeof(void*) : size_of(slot_.type);
  }
  // The scalar on the host, or the buffer on the device as the next launch is to find it.
  [[nodiscard]] void* data() {
    return buffer_ ? static_cast<void*>(address_ + window()) : scalar_.data();
  }

  // `data` is one of a row of addresses, so many strides from the first.
  [[nodiscard]] std::size_t window_index() const { return window() / stride_; }
  [[nodiscard]] std::byte* address_of_window(std::size_t index) const {
    return reinterpret_cast<std::byte*>(address_ + (index * stride_));
  }
  // Whether the address is in the buffer, wherever that slides to.
  [[nodiscard]] bool holds(std::uintptr_t address) const;

  [[nodiscard]] BufferOffset place() { return at(0); }

  // These only queue the work.
  void restore();
  void poison(bool for_reference);
  // Fills an output with an ordinary number, as the launch before might have left it.
  void make_stale();
  // For an input with the suite's values: zeros it, and puts those back.
  void hide(Device& device);
  void reveal();

  [[nodiscard]] bool moves() const { return slides_ && !is_pinned_; }
  // From its next draw on, its address stays.
  void pin() { is_pinned_ = true; }

  // These are for a random input. One that is restored gets its values from the next `restore`.
  void draw(const Draw& draw);
  // Replaces so many of the `bytes` that the next launch is to read with newly generated values,
  // spread over the buffer. Unless `anew`, it does the same work but writes the old values back.
  // If it replaced only a part, the buffer needs a new draw before it is checked.
  void overwrite(std::size_t bytes, std::uint64_t generation, bool anew);
  // Lets the current draw slide by up to so many strides.
  void extend(std::size_t strides);
  void slide_to(std::size_t strides) { shift_ = strides * stride_; }

  [[nodiscard]] Bytes read();
  // Into memory that serves again the next time.
  void read(Bytes& into);
  // Whether a checksum is much quicker than reading it.
  [[nodiscard]] bool is_large() const { return slot_.bytes() >= (std::size_t{1} << 20U); }
  [[nodiscard]] std::uint64_t checksum();
  void write(const Bytes& contents);
  // The suite's values, as a launch starts from them. They must be put back before a check.
  [[nodiscard]] Bytes read_initial();
  void write_initial(const Bytes& contents);
  // That `who` wrote neither around it nor, if it is an input, in it. This ends any extension.
  // It must not be displaced.
  void check_untouched(std::string_view who);

 private:
  [[nodiscard]] std::size_t window() const { return moves() ? displacement_ + shift_ : 0; }
  BufferOffset at(std::size_t offset);
  void shuffle_pool(std::uint64_t order);
  void keep_guard(std::size_t bytes);
  void retract();
  bool holds_what_was_restored();
  bool holds_its_draw();
  void check_guards(std::string_view who);

  Slot slot_;
  Stream& stream_;
  std::size_t stride_;
  bool slides_ = slot_.slides();
  bool is_pinned_ = false;
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> scalar_{};
  std::unique_ptr<GuardedBuffer> buffer_;  // Null for a scalar.
  std::uint8_t* address_ = nullptr;
  DeviceChecksum device_checksum_;
  std::uint64_t suite_checksum_ = 0;  // Of its initial contents.

  Buffer pool_;
  Buffer hidden_;           // What `hide` took from an input that has no pool.
  std::size_t offset_ = 0;  // Of the current draw in the pool.
  std::size_t shift_ = 0;   // Of the next launch's values from those.
  std::size_t restored_from_ = 0;
  std::size_t displacement_ = 0;
  std::size_t extension_ = 0;
  Bytes under_extension_;  // The guard band that an extension covers.
  std::uint64_t pool_order_ = 0;
  Bytes pool_start_;   // In order 0, which is the suite's.
  Bytes overwritten_;  // What the buffer holds in place of its draw, from the offset below.
  std::size_t overwritten_at_ = 0;
};

}  // namespace gpubench::user_kernel
