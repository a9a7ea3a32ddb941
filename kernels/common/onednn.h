// oneDNN 3, through its C interface: what every primitive needs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/common/vendor_calls.h"
#include "model/work.h"

namespace gpubench {

class Onednn {
 public:
  // From dnnl_types.h. A reorder's source and destination are the first two.
  enum class Arg : int {  // NOLINT(performance-enum-size): the library's.
    input = 1,
    output = 17,
    h0 = 2,
    h_n = 18,
    weights = 33,
    recurrent_weights = 34,
    bias = 41,
    scratchpad = 80,
    second_post_ops_operand = 65538,
  };
  struct Argument {
    Arg kind;
    void* memory;
  };
  using Dims = std::vector<std::int64_t>;
  using In = const void*;

  // `primitive` is a noun, for the message that the library has none. Calls throw CaseFailure.
  Onednn(const DeviceInfo& device, int threads, const char* primitive);
  Onednn(const Onednn&) = delete;
  Onednn& operator=(const Onednn&) = delete;
  ~Onednn();

  template <typename Signature, typename... Args>
  void call(const VendorFunction<Signature>& function, Args... args) const {
    check(function(library_, args...), function.name);
  }
  // The object lasts as long as this.
  template <typename Signature, typename... Args>
  void* create(const VendorFunction<Signature>& function, const char* destroy, Args... args) {
    void* object = nullptr;
    call(function, &object, args...);
    objects_.push_back(own_object(library_, object, destroy));
    return object;
  }

  [[nodiscard]] void* engine() const { return engine_; }
  // They ask for strict arithmetic, and for the caller's scratchpad.
  [[nodiscard]] void* attributes() const { return attributes_; }
  // Without strides, it is dense and row-major.
  void* layout(const Dims& dims, Dtype dtype, const Dims& strides = {});
  void* any_layout(const Dims& dims, Dtype dtype);
  [[nodiscard]] In wanted_layout(In description, Arg kind) const;
  [[nodiscard]] std::size_t bytes_of(In layout) const;
  void* memory(In of_layout, void* address);
  void* primitive(In description);

  void execute(In primitive, std::span<const Argument> arguments) const;
  void wait() const;
  [[nodiscard]] Counters counters() const { return {{"library_version", version_}}; }

 private:
  void check(int status, const char* function) const;

  const SharedLibrary& library_;
  const char* primitive_;
  int version_ = 0;
  std::vector<VendorObject> objects_;  // They own all that the pointers below point to.
  void* engine_ = nullptr;
  void* stream_ = nullptr;
  void* attributes_ = nullptr;
};

}  // namespace gpubench
