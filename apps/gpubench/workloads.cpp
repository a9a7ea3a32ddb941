#include "commands.h"
#include "commands/report/listings.h"
#include "flags.h"
#include "kernels/builtin.h"

namespace gpubench {
namespace {

constexpr Formats<Workloads> kWorkloadsFormats{.lay_out = lay_out_workloads,
                                               .json = write_workloads_json};

class WorkloadsCommand final : public Command {
 public:
  WorkloadsCommand() : Command("workloads", "List workloads and their parameters") {
    add({"name", "", "Only this one", &workload_});
    output_.add_to(*this, kWorkloadsFormats.offered());
  }

  ExitStatus run(Console& /*console*/) override {
    const Outputs outputs = output_.open();
    if (workload_.empty()) {
      outputs.write(kWorkloadsFormats, builtin_workloads());
    } else {
      const Workload* const named = &find_workload(builtin_workloads(), workload_);
      outputs.write(kWorkloadsFormats, {&named, 1});
    }
    return ExitStatus::passed;
  }

 private:
  std::string workload_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> workloads_command() { return std::make_unique<WorkloadsCommand>(); }

}  // namespace gpubench
