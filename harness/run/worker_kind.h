// Cases that may not share a worker, since they leave its process changed for good.
#pragma once

#include "model/case.h"
#include "workload/recipe.h"

namespace gpubench {

struct WorkerKind {
  bool in_python = false;  // A framework brings its own runtimes, threads and vendors' libraries.
  bool traced = false;     // CUPTI slows every later call.

  // So that it suits this case too.
  void admit(const Case& item) {
    in_python = in_python || (item.recipe && item.recipe->uses(CodeKind::python));
    traced = traced || item.measure.timer == TimerKind::cupti;
  }

  auto operator<=>(const WorkerKind&) const = default;
};

inline WorkerKind worker_kind_for(const Case& item) {
  WorkerKind kind;
  kind.admit(item);
  return kind;
}

}  // namespace gpubench
