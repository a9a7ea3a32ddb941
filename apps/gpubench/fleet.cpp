#include "commands.h"
#include "commands/fleet/host_list.h"
#include "commands/fleet/writers.h"
#include "core/files.h"
#include "flags.h"
#include "kernels/builtin.h"
#include "suite/encoding.h"

namespace gpubench {
namespace {

struct JudgedFleet {
  const fleet::FleetResults& results;
  const fleet::FleetVerdict& verdict;
};

constexpr Formats<JudgedFleet> kFleetFormats{
    .lay_out = [](const JudgedFleet& judged,
                  Medium) { return fleet::lay_out(judged.results, judged.verdict); },
    .json =
        [](std::ostream& out, const JudgedFleet& judged) {
          fleet::write_fleet_json(out, judged.results, judged.verdict);
        }};

class FleetCommand final : public Command {
 public:
  FleetCommand() : Command("fleet", "Find the bad devices among many hosts' results") {
    add(path_flag("folder", "PATH", "Results, also in folders within it", folder_)).required = true;
    add(path_flag("--hosts", "FILE", "The hosts that must be there, one to a line", hosts_));
    add(share_flag("--threshold",
                   "How much slower than its peers matters (default: each benchmark's own, or 3%)",
                   threshold_));
    add({"--clear", "CARD",
         "Forget the earlier wrong results of a retested card, by its UUID, serial number or "
         "HOST/cuda:N; may repeat",
         &cleared_devices_});
    add({"--clear-case", "GLOB",
         "Forget them on every retested card, for cases whose kernel was at fault; may repeat",
         &cleared_cases_});
    add_filter_flags(*this, filter_);
    output_.add_to(*this, kFleetFormats.offered());
  }

  ExitStatus run(Console& /*console*/) override {
    const Outputs outputs = output_.open();
    std::vector<std::string> hosts;
    if (!hosts_.empty()) {
      outputs.check_not_overwriting(hosts_);
      const std::string text = read_file(hosts_, kLargestSuiteBytes);
      hosts =
          at_location({printable(hosts_)}, [&] { return fleet::parse_host_list(to_utf8(text)); });
    }
    const fleet::FleetResults fleet = fleet::read_fleet(
        folder_, {filter_, cleared_devices_, cleared_cases_, builtin_workloads()});
    for (const fleet::Run& run : fleet.runs) outputs.check_not_overwriting(run.file);
    for (const fleet::BadFile& bad : fleet.bad_files) outputs.check_not_overwriting(bad.file);

    const fleet::FleetVerdict verdict = fleet::judge_fleet(fleet, hosts, threshold_);
    outputs.write(kFleetFormats, {fleet, verdict});
    return verdict.status;
  }

 private:
  std::string folder_;
  std::string hosts_;
  std::optional<double> threshold_;
  CaseFilter filter_;
  std::vector<std::string> cleared_devices_;
  std::vector<std::string> cleared_cases_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> fleet_command() { return std::make_unique<FleetCommand>(); }

}  // namespace gpubench
