#include "commands.h"
#include "kernels/builtin.h"
#include "report/listings.h"
#include "run/interruption.h"

namespace gpubench {

ExitStatus doctor_command(const Arguments& arguments, Console& console) {
  const std::vector<std::string> files =
      arguments.files.empty() ? std::vector<std::string>{"gpubench-doctor.json"} : arguments.files;
  const Outputs outputs(files, arguments.format, Format::json);
  const DeviceChoice choice = arguments.plan.device_choice();
  const Machine machine = annotate(arguments.survey(console)(choice.backends()));
  const std::vector<DeviceInfo> devices = choice.select_or_all(machine);

  catch_interruptions();
  const Diagnosis diagnosis =
      diagnose(machine, devices, builtin_workloads(), arguments.run, console);
  console.clear_progress();
  outputs.write(render_diagnosis(diagnosis));
  console.notice("attach " + in_quotes(files.front()) +
                 " to a bug report; it names this host and its devices");
  return diagnosis.status;
}

}  // namespace gpubench
