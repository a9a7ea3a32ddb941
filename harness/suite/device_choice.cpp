#include "suite/device_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace gpubench {
namespace {

constexpr auto kKinds = names("cpu", "gpu", "all", "cuda", "hip", "sycl");

bool has_broken_backend(const Machine& machine) {
  return std::ranges::count(machine, BackendState::broken, &BackendReport::state) != 0;
}

std::vector<DeviceInfo> devices_of_kind(const Machine& machine, const std::string& kind) {
  if (kind == "gpu" || kind == "all") return gpus_of(machine);
  const auto report = std::ranges::find(machine, kind, &BackendReport::name);
  if (report == machine.end()) {
    throw CouldNotTell(fmt::format("--device {}: there is no {} back end here ({})", kind, kind,
                                   describe_gpus(machine)));
  }
  return report->devices;
}

}  // namespace

DeviceChoice::DeviceChoice(std::string_view list) {
  if (list.empty()) return;
  for (const std::string& item : split(list, ',')) {
    const std::size_t colon = item.find(':');
    Wish wish{.kind = std::string(kKinds.at(choose(item.substr(0, colon), kKinds, "device")))};
    if (colon != std::string::npos) {
      const char* const end = item.data() + item.size();
      const auto [rest, error] =
          std::from_chars(item.data() + colon + 1, end, wish.index.emplace());
      if (error != std::errc() || rest != end || wish.kind == "all") {
        throw InputError(in_quotes(item) + " is not a device; write, for example, gpu:1 or cuda:0");
      }
    }
    wishes_.push_back(wish);
  }
}

bool DeviceChoice::cpu_only() const {
  return !is_default() &&
         std::ranges::all_of(wishes_, [](const Wish& wish) { return wish.kind == "cpu"; });
}

std::vector<DeviceInfo> DeviceChoice::select(const Machine& machine) const {
  if (is_default()) {
    if (!gpus_of(machine).empty()) return {gpus_of(machine).front()};
    if (!has_broken_backend(machine)) return devices_of_kind(machine, "cpu");
    throw CouldNotTell(fmt::format(
        "the GPU is unusable ({}); --device cpu measures the CPU instead", describe_gpus(machine)));
  }
  std::vector<DeviceInfo> chosen;
  for (const Wish& wish : wishes_) {
    std::vector<DeviceInfo> found = devices_of_kind(machine, wish.kind);
    const std::size_t index = wish.index.value_or(0);
    if (index >= found.size()) {
      throw CouldNotTell(fmt::format("--device {}{}: there is no such device ({})", wish.kind,
                                     wish.index ? fmt::format(":{}", index) : "",
                                     describe_gpus(machine)));
    }
    if (wish.kind != "all") found = {found[index]};
    for (const DeviceInfo& device : found) {
      if (std::ranges::count(chosen, device.id, &DeviceInfo::id) == 0) chosen.push_back(device);
    }
  }
  return chosen;
}

std::vector<DeviceInfo> gpus_of(const Machine& machine) {
  std::vector<DeviceInfo> gpus;
  for (const BackendReport& report : machine) {
    std::ranges::copy_if(report.devices, std::back_inserter(gpus), &DeviceInfo::is_gpu);
  }
  return gpus;
}

std::string describe_gpus(const Machine& machine) {
  std::vector<std::string> parts;
  for (const BackendReport& report : machine) {
    if (report.name == "cpu") continue;
    parts.push_back(
        report.name + ": " +
        (report.devices.empty() ? report.detail : counted(report.devices.size(), "GPU")));
  }
  return parts.empty() ? "no GPU was looked for" : fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace gpubench
