// Calls into a vendor's library that is opened at run time, and only when a suite names it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/vendor_libraries.h"
#include "model/codes.h"

namespace gpubench {

// For Workload::needs: why the library will not work here, if it will not.
inline std::optional<Note> absence_of(VendorLibrary which, Code code, const DeviceInfo& device) {
  const std::string& problem = find_library(which, device).problem;
  if (problem.empty()) return std::nullopt;
  return Note{code, problem};
}

// Its declaration is ours, so that building does not need the vendor's headers.
template <typename Signature>
struct VendorFunction;

template <typename Result, typename... Args>
struct VendorFunction<Result(Args...)> {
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
using VendorObject = std::unique_ptr<void, int (*)(void*)>;

inline VendorObject own_object(const SharedLibrary& library, void* object, const char* destroy) {
  const auto destructor = library.find<int (*)(void*)>(destroy);
  return {object, destructor != nullptr ? destructor : [](void*) { return 0; }};
}

}  // namespace gpubench
