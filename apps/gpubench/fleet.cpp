#include "commands.h"
#include "commands/fleet/formats.h"
#include "commands/fleet/host_list.h"
#include "core/files.h"
#include "kernels/builtin.h"
#include "suite/encoding.h"

namespace gpubench {

ExitStatus fleet_command(const Arguments& arguments, Console& /*console*/) {
  const Outputs outputs(arguments.files, arguments.format,
                        {Format::table, Format::json, Format::html});
  std::vector<std::string> hosts;
  if (!arguments.hosts.empty()) {
    outputs.check_not_overwriting(arguments.hosts);
    const std::string text = read_file(arguments.hosts, kLargestSuiteBytes);
    hosts = at_location({printable(arguments.hosts)},
                        [&] { return fleet::parse_host_list(to_utf8(text)); });
  }
  const fleet::FleetResults fleet =
      fleet::read_fleet(arguments.gate.results, {arguments.plan.filter, arguments.cleared_devices,
                                                 arguments.cleared_cases, builtin_workloads()});
  for (const fleet::Run& run : fleet.runs) outputs.check_not_overwriting(run.file);
  for (const fleet::BadFile& bad : fleet.bad_files) outputs.check_not_overwriting(bad.file);

  const fleet::FleetVerdict verdict =
      fleet::judge_fleet(fleet, hosts, arguments.gate.compare.threshold);
  outputs.write(fleet::render_fleet(fleet, verdict));
  return verdict.status;
}

}  // namespace gpubench
