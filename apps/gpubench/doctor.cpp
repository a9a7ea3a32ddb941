#include "commands.h"
#include "commands/report/listings.h"
#include "flags.h"
#include "kernels/builtin.h"
#include "run/interruption.h"

namespace gpubench {
namespace {

constexpr Formats<Diagnosis> kDoctorFormats{.lay_out = lay_out_diagnosis,
                                            .json = write_diagnosis_json};

class DoctorCommand final : public Command {
 public:
  DoctorCommand() : Command("doctor", "Test this machine's back ends and timers") {
    measure_.add_devices(*this, "every GPU, and cpu");
    measure_.add_lock_timeout(*this);
    output_.add_to(*this, kDoctorFormats.offered());
  }

  ExitStatus run(Console& console) override {
    measure_.resolve();
    if (output_.files.empty()) {
      output_.files = {measure_.plan.rank ? "gpubench-doctor-{host}-{rank}.json"
                                          : "gpubench-doctor.json"};
    }
    const Outputs outputs = output_.open();
    const DeviceChoice choice = measure_.plan.device_choice();
    const Machine machine = annotate(measure_.survey(console)(choice.backends()));
    const std::vector<DeviceInfo> devices = choice.select_or_all(machine);

    catch_interruptions();
    const Diagnosis diagnosis =
        diagnose(machine, devices, builtin_workloads(), measure_.run, console);
    console.clear_progress();
    outputs.write(kDoctorFormats, diagnosis, source_of(diagnosis.results));
    console.notice("attach " + in_quotes(output_.files.front()) +
                   " to a bug report; it names this host and its devices");
    return diagnosis.status;
  }

 private:
  MeasureFlags measure_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace gpubench
