// The vendors' libraries, which are opened at run time and only when a suite names them.
#pragma once

#include <memory>
#include <optional>

#include "device/vendor_libraries.h"
#include "kernels/rnn_relu/problem.h"
#include "workload/workload.h"

namespace gpubench::rnn_relu {

std::optional<Note> obstacle_to_cudnn(Dtype dtype, const DeviceInfo& device);
std::optional<Note> obstacle_to_onednn(const Dimensions& size, const DeviceInfo& device);

// A function of a library. Its declaration is ours, so that building needs neither's headers.
template <typename Signature>
struct Function;

template <typename Result, typename... Args>
struct Function<Result(Args...)> {
  const char* name;

  // Throws Failure::declined if the library lacks it.
  Result operator()(const SharedLibrary& library, Args... args) const {
    if (address == nullptr) address = library.find<Result (*)(Args...)>(name);
    if (address == nullptr) {
      throw CaseFailure(Failure::declined,
                        std::string("this version of the library has no ") + name);
    }
    return address(args...);
  }

  mutable Result (*address)(Args...) = nullptr;
};

// One of a library's objects, with the function that destroys it.
using Object = std::unique_ptr<void, int (*)(void*)>;

inline Object own(const SharedLibrary& library, void* object, const char* destroy) {
  const auto destructor = library.find<int (*)(void*)>(destroy);
  return {object, destructor != nullptr ? destructor : [](void*) { return 0; }};
}

}  // namespace gpubench::rnn_relu
