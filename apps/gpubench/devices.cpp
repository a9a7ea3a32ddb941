#include "commands.h"
#include "commands/report/listings.h"

namespace gpubench {

ExitStatus devices_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::json);
  const Machine machine = annotate(arguments.survey(console)(all_backends()));
  outputs.write(render_devices(machine));
  for (const BackendReport& backend : machine) {
    if (backend.state == BackendState::broken) {
      throw CouldNotTell("the " + backend.name + " back end is unusable: " + backend.detail);
    }
  }
  refuse_if_all_masked(machine);
  return ExitStatus::passed;
}

}  // namespace gpubench
