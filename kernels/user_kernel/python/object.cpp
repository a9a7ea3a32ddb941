#include "kernels/user_kernel/python/object.h"

#include <dlfcn.h>

#include "core/errors.h"
#include "core/json/reader.h"
#include "model/codes.h"

namespace gpubench::user_kernel::python {
namespace {

template <typename Function>
Function* exported(const char* name) {
  void* const address = dlsym(RTLD_DEFAULT, name);
  if (address != nullptr) return reinterpret_cast<Function*>(address);
  throw CaseFailure(Failure::declined, "only gpubench's own workers can call Python");
}

// Python 3.10 has them all, and every later release promises to.
struct Api {
  using Handle = void*;
  using Size = std::ptrdiff_t;

  void (*retain)(Handle) = exported<void(Handle)>("Py_IncRef");
  void (*release)(Handle) = exported<void(Handle)>("Py_DecRef");
  Handle (*import_module)(const char*) = exported<Handle(const char*)>("PyImport_ImportModule");
  Handle (*attribute)(Handle, const char*) =
      exported<Handle(Handle, const char*)>("PyObject_GetAttrString");
  Handle (*call)(Handle, Handle) = exported<Handle(Handle, Handle)>("PyObject_CallObject");
  Handle (*new_tuple)(Size) = exported<Handle(Size)>("PyTuple_New");
  int (*give_to_tuple)(Handle, Size,
                       Handle) = exported<int(Handle, Size, Handle)>("PyTuple_SetItem");
  Handle (*new_text)(const char*) = exported<Handle(const char*)>("PyUnicode_FromString");
  const char* (*read_text)(Handle,
                           Size*) = exported<const char*(Handle, Size*)>("PyUnicode_AsUTF8AndSize");
  void (*fetch_error)(Handle*, Handle*,
                      Handle*) = exported<void(Handle*, Handle*, Handle*)>("PyErr_Fetch");
  void (*normalize_error)(Handle*, Handle*, Handle*) =
      exported<void(Handle*, Handle*, Handle*)>("PyErr_NormalizeException");
  int (*set_traceback)(Handle, Handle) = exported<int(Handle, Handle)>("PyException_SetTraceback");
};

const Api& api() {
  static const Api kApi;
  return kApi;
}

}  // namespace

Object::Object(const Object& other) : handle_(other.handle_) {
  if (handle_ != nullptr) api().retain(handle_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the table exists before any object does.
Object::~Object() {
  if (handle_ != nullptr) api().release(handle_);
}

Object Object::checked(void* handle) {
  Object object;
  object.handle_ = handle;
  if (handle != nullptr) return object;

  Object type;
  Object error;
  Object traceback;
  api().fetch_error(&type.handle_, &error.handle_, &traceback.handle_);
  api().normalize_error(&type.handle_, &error.handle_, &traceback.handle_);
  // A worker ends with its first failure, so a second can only come from explaining that.
  static bool is_explaining = false;
  if (!error || std::exchange(is_explaining, true))
    throw CaseFailure(Failure::fault, "Python raised an exception that cannot be shown");
  if (traceback) api().set_traceback(error.handle_, traceback.handle_);
  const JsonReader answer(host().call("explain", {&error}).text(), JsonRules::strict);
  is_explaining = false;
  throw CaseFailure(answer.top().at("failure").as<Failure>(), answer.top().text_at("message"));
}

Object Object::host() { return checked(api().import_module("gpubench_host.function")); }

Object Object::of_text(const std::string& text) { return checked(api().new_text(text.c_str())); }

Object Object::tuple_of(std::span<const Object* const> items) {
  const Api& python = api();
  Object tuple = checked(python.new_tuple(std::ssize(items)));
  for (Api::Size index = 0; const Object* item : items) {
    python.retain(item->handle_);
    python.give_to_tuple(tuple.handle_, index++, item->handle_);
  }
  return tuple;
}

std::string Object::text() const {
  Api::Size size = 0;
  const char* const characters = api().read_text(handle_, &size);
  if (characters == nullptr) checked(nullptr);
  return {characters, static_cast<std::size_t>(size)};
}

Object Object::called_with(const Object& tuple) const {
  return checked(api().call(handle_, tuple.handle_));
}

Object Object::call(const char* method, std::initializer_list<const Object*> args) const {
  return checked(api().attribute(handle_, method)).called_with(tuple_of(args));
}

}  // namespace gpubench::user_kernel::python
