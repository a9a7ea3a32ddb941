#include <algorithm>

#include "commands.h"
#include "commands/tune/tuner.h"
#include "kernels/builtin.h"
#include "results/shards.h"
#include "run/context.h"
#include "suite/known_devices.h"

namespace gpubench {

Survey Arguments::survey(Console& console) const {
  if (assume.empty()) {
    return [this, &console](const BackendNames& backends) {
      const double timeout =
          std::min(run.driver_timeout, run.time_limit.value_or(run.driver_timeout));
      return surveyor->survey(backends, timeout, console);
    };
  }
  return [machine = at_location({"--assume"}, [&] { return assume_machine(assume); })](
             const BackendNames&) { return machine; };
}

CompareOptions Arguments::compare_options() const {
  CompareOptions options = gate.compare;
  options.filter = plan.filter;
  options.devices_narrowed =
      !plan.device.empty() && std::ranges::count(split(to_lower(plan.device), ','), "all") == 0;
  return options;
}

Context Arguments::context() const {
  Context read = read_context(plan.suite);
  read.seed = seed.value_or(read.seed);
  if (plan.rank) read.rank = plan.rank->number;
  read.soak_seconds = soak;
  return read;
}

PlannedSuite Arguments::plan_run(Context& context, Console& console) const {
  const bool tuned = !plan.tuned.empty();
  const std::vector<tune::Entry> entries =
      tuned ? tune::read_cache(plan.tuned) : std::vector<tune::Entry>();
  PlannedSuite planned = plan_suite(plan, builtin_workloads(), survey(console), console);
  if (tuned) tune::apply_choices(planned, entries, context.build, console);
  if (shard) context.shard = keep_shard(planned.plan, *shard, context);
  return planned;
}

}  // namespace gpubench
