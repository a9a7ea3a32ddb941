// A routine bound to its operands, which must outlive it. Everything here throws CaseFailure.
#pragma once

#include <memory>
#include <vector>

#include "kernels/user_kernel/code_files.h"
#include "kernels/user_kernel/operand.h"
#include "model/python_info.h"
#include "workload/workload.h"

namespace gpubench::user_kernel {

class Callable {
 public:
  virtual ~Callable() = default;
  virtual void call() = 0;
  // Untimed, before calls: puts the operands where those find them, as for `globals`.
  virtual void prepare() {}
  // After calls: copies outputs that it left elsewhere into their operands, and then drops them.
  virtual void fetch_outputs() {}
  virtual void forget_outputs() {}
  virtual std::unique_ptr<Graph> capture(Stream& stream, const std::function<void()>& calls) {
    return stream.capture(calls);
  }
  // The hash of its machine code, and all that it is called with but the operands. Empty if the
  // code cannot be known.
  [[nodiscard]] virtual std::string describe() const = 0;

  Counters resources;
  std::vector<Note> warnings;
  std::optional<CompilerInfo> compiler;

  // These are of Python, and complete after its first call.
  int unchecked_calls = 0;     // It starts with so many, which an autotuner may spoil.
  std::uint64_t identity = 0;  // The same for two names of one function.
  std::optional<PythonInfo> python;
  std::optional<double> first_call_seconds;
};

struct Binding {
  const KernelRecipe& recipe;
  const Routine& routine;
  const CodeFiles& files;
  const Params& params;
  std::vector<Operand*> operands;
  Device& device;
  Stream& stream;

  [[nodiscard]] bool is_reference() const { return &routine != &recipe.routine; }
};

std::unique_ptr<Callable> bind_kernel(const Binding& binding);
std::unique_ptr<Callable> bind_library(const Binding& binding);
std::unique_ptr<Callable> bind_python(const Binding& binding);

}  // namespace gpubench::user_kernel
