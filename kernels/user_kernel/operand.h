// One argument of a trial: a scalar's value, or a buffer between two guard bands.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "device/device.h"
#include "kernels/common/guarded_buffer.h"
#include "kernels/user_kernel/contents.h"

namespace gpubench::user_kernel {

// On each side. It keeps the alignment of the allocation.
inline constexpr std::size_t kGuardBytes = 4096;

// Checks throw CaseFailure.
class Operand {
 public:
  Operand(Slot slot, TensorFiles& files, Device& device, Stream& stream);

  [[nodiscard]] const Slot& slot() const { return slot_; }
  // What a kernel is passed: the scalar, or the buffer's address.
  [[nodiscard]] void* passed() { return passed_.data(); }
  [[nodiscard]] std::size_t passed_size() const {
    return slot_.is_buffer() ? sizeof(void*) : size_of(slot_.type);
  }
  // The scalar on the host, or the buffer on the device.
  [[nodiscard]] void* data();

  // These only queue the work.
  void restore();
  // Draw 0 is the suite's data, and draw 1 has the least in common with it. Later ones repeat only
  // after 4,096 or more. A buffer that is restored gets its draw from the next `restore`.
  void draw(std::uint64_t number);
  void poison(bool for_reference);

  [[nodiscard]] Bytes read();
  // Into memory that serves again the next time.
  void read(Bytes& into);
  void write(const Bytes& contents);
  // The values that draw 0 starts a launch from. What was read must be put back before a check.
  [[nodiscard]] Bytes read_initial();
  void write_initial(const Bytes& contents);
  // That `who` wrote neither around it nor, if it is an input, in it.
  void check_untouched(std::string_view who);

 private:
  void check_guards(std::string_view who);

  Slot slot_;
  Stream& stream_;
  alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> passed_{};
  std::unique_ptr<GuardedBuffer> buffer_;  // Null for a scalar.
  Buffer pool_;
  std::size_t offset_ = 0;  // Of the current draw in the pool.
  std::string input_hash_;  // Of draw 0.
};

}  // namespace gpubench::user_kernel
