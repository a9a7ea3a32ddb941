// The files of a Python function, as the user's Python finds them without running any.
#pragma once

#include "core/json/writer.h"
#include "kernels/user_kernel/code_files.h"

namespace gpubench::user_kernel::python {

// Each module is looked for once in a process. Throws InputError.
CodeFiles read_modules(const Routine& routine);

// Adds the members from which apps/python-host makes its Target.
void add_target(JsonWriter& json, const Routine& routine);

}  // namespace gpubench::user_kernel::python
