#include "commands.h"
#include "commands/report/listings.h"
#include "flags.h"

namespace gpubench {
namespace {

constexpr Formats<Machine> kDevicesFormats{.lay_out = lay_out_devices, .json = write_devices_json};

class DevicesCommand final : public Command {
 public:
  DevicesCommand() : Command("devices", "List this machine's devices") {
    measure_.add_driver_timeout(*this);
    output_.add_to(*this, kDevicesFormats.offered());
  }

  ExitStatus run(Console& console) override {
    const Outputs outputs = output_.open();
    const Machine machine = annotate(measure_.survey(console)(all_backends()));
    outputs.write(kDevicesFormats, machine);
    for (const BackendReport& backend : machine) {
      if (backend.state == BackendState::broken) {
        throw CouldNotTell("the " + backend.name + " back end is unusable: " + backend.detail);
      }
    }
    refuse_if_all_masked(machine);
    return ExitStatus::passed;
  }

 private:
  MeasureFlags measure_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace gpubench
