#include "commands.h"
#include "kernels/builtin.h"
#include "report/listings.h"
#include "run/interruption.h"
#include "suite/device_choice.h"

namespace gpubench {

ExitStatus doctor_command(const Arguments& arguments, Console& console) {
  const std::vector<std::string> files =
      arguments.files.empty() ? std::vector<std::string>{"gpubench-doctor.json"} : arguments.files;
  const Outputs outputs(files, arguments.format, Format::json);
  const DeviceChoice choice(arguments.plan.device);
  const Machine machine = annotate(arguments.survey(console)(!choice.cpu_only()));
  std::vector<DeviceInfo> devices;
  if (choice.is_default()) {
    for (const BackendReport& backend : machine) {
      devices.insert(devices.end(), backend.devices.begin(), backend.devices.end());
    }
  } else {
    devices = choice.select(machine);
  }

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
