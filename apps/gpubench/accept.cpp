#include "commands.h"
#include "flags.h"
#include "kernels/builtin.h"

namespace gpubench {
namespace {

class AcceptCommand final : public Command {
 public:
  AcceptCommand() : Command("accept", "Add a complete run to a baseline folder") {
    add(path_flag("results", "PATH", "The run", results_)).required = true;
    add(path_flag("--into", "PATH", "The folder; made if need be", folder_)).required = true;
    add({"--reset", "", "Start this device model's baseline afresh", &reset_});
  }

  ExitStatus run(Console& console) override {
    accept_run(results_, folder_, reset_, builtin_workloads(), console);
    return ExitStatus::passed;
  }

 private:
  std::string results_;
  std::string folder_;
  bool reset_ = false;
};

}  // namespace

std::unique_ptr<Command> accept_command() { return std::make_unique<AcceptCommand>(); }

}  // namespace gpubench
