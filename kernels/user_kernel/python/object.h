// Objects of the interpreter that has loaded this code, through Python's stable ABI.
#pragma once

#include <span>
#include <string>
#include <utility>

namespace gpubench::user_kernel::python {

// Owns a reference. A Python exception is printed, and thrown as CaseFailure.
class Object {
 public:
  Object() = default;
  Object(const Object& other);
  Object(Object&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Object& operator=(Object other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Object();

  // apps/python-host's module `function`. The failure is `declined` if this process is no Python.
  static Object host();
  static Object of_text(const std::string& text);
  static Object tuple_of(std::span<const Object* const> items);

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Object called_with(const Object& tuple) const;

  // NOLINTNEXTLINE(modernize-use-nodiscard): many are called for their effect.
  Object call(const char* method, std::initializer_list<const Object*> args = {}) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard): likewise.
  Object call(const char* method, const std::string& text) const {
    const Object argument = of_text(text);
    return call(method, {&argument});
  }

 private:
  // Takes a new reference, or the null that stands for an exception.
  static Object checked(void* handle);

  void* handle_ = nullptr;
};

}  // namespace gpubench::user_kernel::python
