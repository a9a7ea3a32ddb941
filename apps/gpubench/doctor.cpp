#include "commands.h"
#include "commands/report/listings.h"
#include "commands/report/output_names.h"
#include "commands/report/render.h"
#include "kernels/builtin.h"
#include "run/interruption.h"

namespace gpubench {

ExitStatus doctor_command(const Arguments& arguments, Console& console) {
  std::vector<std::string> files = arguments.files;
  if (const std::optional<Rank>& rank = arguments.plan.rank; files.empty()) {
    files.push_back(name_output(
        rank ? "gpubench-doctor-{host}-{rank}.json" : "gpubench-doctor.json", rank, {}));
  }
  const Outputs outputs(files, arguments.format, Format::json);
  const DeviceChoice choice = arguments.plan.device_choice();
  const Machine machine = annotate(arguments.survey(console)(choice.backends()));
  const std::vector<DeviceInfo> devices = choice.select_or_all(machine);

  catch_interruptions();
  const Diagnosis diagnosis =
      diagnose(machine, devices, builtin_workloads(), arguments.run, console);
  console.clear_progress();
  outputs.write(render_diagnosis(diagnosis), source_of(diagnosis.results));
  console.notice("attach " + in_quotes(files.front()) +
                 " to a bug report; it names this host and its devices");
  return diagnosis.status;
}

}  // namespace gpubench
