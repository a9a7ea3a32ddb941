#include "suite/device_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace gpubench {
namespace {

constexpr auto kKinds = names("cpu", "gpu", "all", "cuda", "hip", "sycl");

bool is_broken(const BackendReport& report) { return report.state == BackendState::broken; }

bool spans_backends(const std::string& kind) { return kind == "gpu" || kind == "all"; }

// Past a broken back end, it is not known which GPU has which number.
std::vector<DeviceInfo> numbered_gpus(const Machine& machine) {
  return gpus_of({machine.begin(), std::ranges::find_if(machine, is_broken)});
}

std::vector<DeviceInfo> devices_of_kind(const Machine& machine, const std::string& kind) {
  if (spans_backends(kind)) return numbered_gpus(machine);
  const auto report = std::ranges::find(machine, kind, &BackendReport::name);
  if (report == machine.end()) {
    throw CouldNotTell(fmt::format("--device {}: there is no {} back end here ({})", kind, kind,
                                   describe_gpus(machine)));
  }
  return report->devices;
}

[[noreturn]] void refuse_broken(const Machine& machine) {
  const std::vector<DeviceInfo> others = gpus_of(machine);
  throw CouldNotTell(fmt::format(
      "{} GPU is unusable ({}); --device {} instead", others.empty() ? "the" : "a",
      describe_gpus(machine),
      others.empty() ? "cpu measures the CPU" : others.front().id + " measures one that works"));
}

}  // namespace

DeviceChoice::DeviceChoice(std::string_view list, std::optional<int> warp_size)
    : warp_size_(warp_size) {
  if (list.empty()) return;
  for (const std::string& item : split(list, ',')) selectors_.push_back(parse(item));
}

DeviceChoice::Selector DeviceChoice::parse(const std::string& text) {
  const std::size_t colon = text.find(':');
  Selector selector{.kind = std::string(kKinds.at(choose(text.substr(0, colon), kKinds, "device"))),
                    .wants_cpu = to_lower(text) == "sycl:cpu"};
  if (colon == std::string::npos || selector.wants_cpu) return selector;
  const char* const end = text.data() + text.size();
  const auto [rest, error] =
      std::from_chars(text.data() + colon + 1, end, selector.index.emplace());
  if (error != std::errc() || rest != end || selector.kind == "all") {
    throw InputError(in_quotes(text) + " is not a device; write, for example, gpu:1 or cuda:0");
  }
  return selector;
}

BackendNames DeviceChoice::backends() const {
  BackendNames needed;
  std::ranges::copy_if(kBackends, std::back_inserter(needed), [&](std::string_view name) {
    return is_default() || std::ranges::any_of(selectors_, [&](const Selector& selector) {
             return selector.kind == name || spans_backends(selector.kind);
           });
  });
  return needed;
}

std::vector<DeviceInfo> DeviceChoice::devices_matching(const Selector& selector,
                                                       const Machine& machine) {
  std::vector<DeviceInfo> found = devices_of_kind(machine, selector.kind);
  if (selector.wants_cpu)
    std::erase_if(found, [](const DeviceInfo& device) { return device.is_gpu; });
  const std::size_t index = selector.index.value_or(0);
  if (spans_backends(selector.kind) && (selector.kind == "all" || index >= found.size()) &&
      std::ranges::any_of(machine, is_broken)) {
    refuse_broken(machine);
  }
  if (index >= found.size()) {
    std::string which = selector.wants_cpu ? ":cpu" : "";
    if (selector.index) which = fmt::format(":{}", index);
    throw CouldNotTell(fmt::format("--device {}{}: there is no such device ({})", selector.kind,
                                   which, describe_gpus(machine)));
  }
  return selector.kind == "all" ? found : std::vector{found[index]};
}

std::vector<DeviceInfo> DeviceChoice::select(const Machine& machine) const {
  std::vector<Selector> selectors = selectors_;
  if (is_default()) {
    refuse_if_all_masked(machine);
    const bool has_gpu = !gpus_of(machine).empty() || std::ranges::any_of(machine, is_broken);
    selectors.push_back({.kind = has_gpu ? "gpu" : "cpu"});
  }
  std::vector<DeviceInfo> chosen;
  for (const Selector& selector : selectors) {
    for (const DeviceInfo& device : devices_matching(selector, machine)) {
      if (std::ranges::count(chosen, device.id, &DeviceInfo::id) == 0) chosen.push_back(device);
    }
  }
  return with_warp_size(std::move(chosen));
}

std::vector<DeviceInfo> DeviceChoice::select_or_all(const Machine& machine) const {
  if (!is_default()) return select(machine);
  refuse_if_all_masked(machine);
  std::vector<DeviceInfo> devices = gpus_of(machine);
  devices.push_back(devices_matching({.kind = "cpu"}, machine).front());
  return with_warp_size(std::move(devices));
}

std::vector<DeviceInfo> DeviceChoice::with_warp_size(std::vector<DeviceInfo> devices) const {
  if (!warp_size_) return devices;
  const auto refuse = [&](const DeviceInfo& device, const std::string& what) {
    throw CouldNotTell(fmt::format("--warp-size {}: {} has {}", *warp_size_, device.id, what));
  };
  if (std::ranges::none_of(devices, &DeviceInfo::runs_simt)) refuse(devices.front(), "no warps");
  for (DeviceInfo& device : devices) {
    if (!device.runs_simt) continue;
    const std::vector<int> offered =
        device.warp_sizes.empty() ? std::vector{device.warp_size} : device.warp_sizes;
    if (std::ranges::count(offered, *warp_size_) == 0) {
      refuse(device, fmt::format("warps of {} lanes only", fmt::join(offered, ", ")));
    }
    device.warp_size = *warp_size_;
  }
  return devices;
}

std::vector<DeviceInfo> gpus_of(const Machine& machine) {
  std::vector<DeviceInfo> gpus;
  for (const BackendReport& report : machine) {
    std::ranges::copy_if(report.devices, std::back_inserter(gpus), &DeviceInfo::is_gpu);
  }
  return gpus;
}

void refuse_if_all_masked(const Machine& machine) {
  const auto masked = std::ranges::find(machine, BackendState::masked, &BackendReport::state);
  if (masked == machine.end() || !gpus_of(machine).empty()) return;
  throw CouldNotTell(masked->detail +
                     "; change or unset that, or measure the CPU with --device cpu");
}

std::string describe_gpus(const Machine& machine) {
  std::vector<std::string> parts;
  for (const BackendReport& report : machine) {
    if (report.name == "cpu") continue;
    const std::size_t gpus = gpus_of({report}).size();
    parts.push_back(report.name + ": " + (gpus == 0 ? report.detail : counted(gpus, "GPU")));
  }
  return parts.empty() ? "no GPU was looked for" : fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace gpubench
