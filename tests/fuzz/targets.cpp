#include "targets.h"

#include <sys/mman.h>

#include <sstream>

#include "commands/fleet/host_list.h"
#include "commands/reproduce/claims/read_report.h"
#include "core/descriptor.h"
#include "core/safetensors.h"
#include "core/units.h"
#include "formats/formats.h"
#include "formats/read_results.h"
#include "kernels/builtin.h"
#include "kernels/user_kernel/images.h"
#include "model/expectation.h"
#include "results/shards.h"
#include "workload/formula.h"
#include "workload/relative_size.h"

namespace gpubench::fuzz {
namespace {

void refused_or_read(const std::function<void()>& parse) try {
  parse();
} catch (const InputError&) {
  return;
} catch (const CaseFailure&) {
  return;
}

void as_file(const std::string& input, const std::function<void(const std::string&)>& read) {
  const Descriptor file(memfd_create("input", 0));
  if (!file.write_all(input)) throw std::runtime_error(errno_text());
  refused_or_read([&] { read("/proc/self/fd/" + std::to_string(file.get())); });
}

void units(const std::string& input) {
  refused_or_read([&] {
    const std::int64_t bytes = parse_bytes(input);
    if (parse_bytes(exact_bytes(bytes)) != bytes)
      throw std::logic_error("a size does not parse back");
  });
  for (const auto parse : {&parse_real, &parse_seconds, &parse_bandwidth, &parse_flops}) {
    refused_or_read([&] { format_seconds(parse(input)); });
  }
  refused_or_read([&] { parse_count(input); });
  refused_or_read([&] { spell_relative_size(input); });
  for (const Workload* workload : builtin_workloads()) {
    for (const Metric* metric : workload->schema().expectable_metrics()) {
      refused_or_read([&] { parse_expectation(*metric, input); });
    }
  }
  refused_or_read([&] { parse_shard(input); });
}

void formulas(const std::string& input) {
  const Params params{{"n", std::int64_t{1000}}, {"a", 0.5}, {"dtype", "fp16"}};
  const Formula formula{input, ""};
  refused_or_read([&] { static_cast<void>(formula.variables()); });
  refused_or_read([&] { static_cast<void>(formula.whole(params, {}, INT64_MIN, INT64_MAX)); });
}

void safetensors(const std::string& input) {
  as_file(input, [](const std::string& path) {
    const Safetensors file(path);
    for (const auto& tensor : file.tensors()) {
      refused_or_read([&] { static_cast<void>(file.floats(tensor.first)); });
      refused_or_read([&] {
        const Safetensors::Integers values = file.integers(tensor.first);
        if (values.size() > 0) values[values.size() - 1];
      });
    }
  });
}

// Whatever is accepted can be merged and written.
void results(const std::string& input) {
  as_file(input, [](const std::string& path) {
    std::vector<Results> runs{read_results(path, builtin_workloads())};
    merge_shards(runs);
    std::ostringstream out;
    write_json(out, runs.front());
    write_csv(out, runs);
  });
}

void images(const std::string& input) {
  user_kernel::find_kernel(user_kernel::kernels_in(input), "k<float>");
  user_kernel::spills_in(input, "k");
  refused_or_read([&] { user_kernel::code_objects_for(input, "gfx942"); });
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> kAll{
      {"units", units},
      {"formulas", formulas},
      {"safetensors", safetensors},
      {"results", results},
      {"reports",
       [](const std::string& input) {
         refused_or_read([&] { read_vendor_reports(input, "input"); });
       }},
      {"images", images},
      {"hosts",
       [](const std::string& input) { refused_or_read([&] { fleet::parse_host_list(input); }); }}};
  return kAll;
}

}  // namespace gpubench::fuzz
