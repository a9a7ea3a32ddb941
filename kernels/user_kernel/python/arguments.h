// What a Python function is passed, and which buffers it returns instead.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/python/host_copy.h"
#include "kernels/user_kernel/python/object.h"

namespace gpubench::user_kernel::python {

// tf32 is stored as fp32.
inline Dtype storage_of(Dtype type) { return type == Dtype::tf32 ? Dtype::fp32 : type; }

// A value in JSON, in which a whole real number keeps its point.
std::string literal_of(const Value& value);

struct Signature {
  explicit Signature(const Binding& binding);

  std::vector<Subtree> passed;  // A struct stands as its fields, and a list of scalars as one.
  std::vector<Operand*> outputs;
  std::vector<Operand*> returned;
};

// What a reference needs if its framework cannot use the buffers themselves.
struct Staging {
  bool is_on_copies = false;
  std::vector<Dtype> lacking;  // Their copies are fp32.
};

class Arguments {
 public:
  // `function` is apps/python-host's Function. The operands must outlive this.
  Arguments(const Binding& binding, const Signature& signature, Object function,
            const Staging& staging);

  // Untimed: makes the views of every address that the next launches may get.
  void prepare();
  // For the next launch.
  Object tuple();
  // Around a call.
  void load_copies();
  void store_copies();

 private:
  struct Sliding {
    std::size_t place;  // Among the arguments.
    Operand* operand;
    std::size_t offset_bytes;
    std::string layout;         // The members of the request for a view, but for the address.
    std::vector<Object> views;  // By the operand's window.
  };

  void add_buffer(const Binding& binding, const Parameter& parameter, const Staging& staging);
  [[nodiscard]] Object view(const std::byte* address, const std::string& layout) const;
  void extend(Sliding& sliding);

  Object function_;
  std::vector<Object> fixed_;  // With a gap for each that slides.
  std::vector<const Object*> current_;
  std::vector<Sliding> sliding_;
  std::map<Operand*, HostCopy> copies_;
};

}  // namespace gpubench::user_kernel::python
