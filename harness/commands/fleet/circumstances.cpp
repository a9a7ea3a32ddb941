#include "commands/fleet/circumstances.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/units.h"

namespace gpubench::fleet {
namespace {

// Over all of a device's rounds.
struct Readings {
  std::vector<double> clocks;
  std::vector<double> memory_clocks;
  std::optional<double> temperature;
  std::optional<double> power_limit;
  // A link slows down when it is idle, so only its best says what it can do.
  std::optional<int> generation;
  std::optional<int> width;
  std::optional<int> other_processes;
  std::optional<std::set<std::string>> throttling;

  void add(const Telemetry& state) {
    if (state.clock_hz) clocks.push_back(*state.clock_hz);
    if (state.memory_clock_hz) memory_clocks.push_back(*state.memory_clock_hz);
    temperature = std::max(temperature, state.temperature_c);
    power_limit = std::max(power_limit, state.power_limit_w);
    generation = std::max(generation, state.pcie_generation);
    width = std::max(width, state.pcie_width);
    other_processes = std::max(other_processes, state.other_processes);
    if (!state.throttle_reasons) return;
    if (!throttling) throttling.emplace();
    throttling->insert(state.throttle_reasons->begin(), state.throttle_reasons->end());
  }
};

std::optional<double> median_of(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(median(values));
}

}  // namespace

Circumstances circumstances_of(const Results& results, std::size_t device) {
  Readings seen;
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    if (results.plan.cases[index].device != device) continue;
    for (const Round& round : results.measurement_of(index).rounds) seen.add(round.telemetry);
  }
  const DeviceInfo& info = results.plan.devices[device];
  Circumstances found{.words = {{"driver", info.driver},
                                {"firmware", info.firmware},
                                {"multiprocessors", std::to_string(info.processors)},
                                {"Confidential Computing", info.confidential ? "on" : "off"},
                                {"MPS", info.mps ? "on" : "off"},
                                {"system", results.context.system},
                                {"CPU governor", results.context.cpu_governor},
                                {"gpubench", results.context.gpubench}},
                      .clock_hz = median_of(seen.clocks),
                      .temperature_c = seen.temperature};
  std::map<std::string, std::string>& words = found.words;
  if (info.is_gpu) words["memory"] = format_bytes(static_cast<double>(info.memory_bytes));
  if (!seen.memory_clocks.empty())
    words["memory clock"] = format_rate(median(seen.memory_clocks), "Hz");
  if (seen.power_limit) words["power limit"] = fmt::format("{:.0f} W", *seen.power_limit);
  if (seen.generation) words["PCIe generation"] = std::to_string(*seen.generation);
  if (seen.width) words["PCIe width"] = fmt::format("x{}", *seen.width);
  if (seen.other_processes) words["other processes"] = std::to_string(*seen.other_processes);
  if (seen.throttling) {
    words["throttling"] =
        seen.throttling->empty() ? "none" : fmt::to_string(fmt::join(*seen.throttling, ", "));
  }
  std::erase_if(words, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

Norms::Norms(const FleetResults& fleet) : fleet_(fleet) {
  struct Tally {
    std::map<std::string, std::map<std::string, std::size_t>> words;
    std::vector<double> clocks;
    std::vector<double> temperatures;
  };
  std::map<std::string, Tally> tallies;
  for (const Member& member : fleet.members) {
    for (const auto& [run, own] : member.circumstances) {
      Tally& tally = tallies[key_of(member, run)];
      for (const auto& [field, value] : own.words) ++tally.words[field][value];
      if (own.clock_hz) tally.clocks.push_back(*own.clock_hz);
      if (own.temperature_c) tally.temperatures.push_back(*own.temperature_c);
    }
  }
  for (const auto& [model, tally] : tallies) {
    Circumstances& usual = usual_[model];
    usual = {.clock_hz = median_of(tally.clocks), .temperature_c = median_of(tally.temperatures)};
    for (const auto& [field, counts] : tally.words) {
      usual.words[field] = std::ranges::max_element(counts, {}, [](const auto& entry) {
                             return entry.second;
                           })->first;
    }
  }
}

std::vector<Contrast> Norms::contrasts_of(const Member& member, std::uint32_t run) const {
  constexpr double kLowClock = 0.98;
  constexpr double kHotter = 10;
  const Circumstances& own = member.circumstances.at(run);
  const Circumstances& usual = usual_.at(key_of(member, run));
  std::vector<Contrast> contrasts;
  for (const auto& [field, value] : own.words) {
    if (value != usual.words.at(field)) contrasts.push_back({field, value, usual.words.at(field)});
  }
  if (own.clock_hz && usual.clock_hz && *own.clock_hz < kLowClock * *usual.clock_hz) {
    contrasts.push_back(
        {"clock", format_rate(*own.clock_hz, "Hz"), format_rate(*usual.clock_hz, "Hz")});
  }
  if (own.temperature_c && usual.temperature_c &&
      *own.temperature_c > *usual.temperature_c + kHotter) {
    contrasts.push_back({"temperature", fmt::format("{:.0f} C", *own.temperature_c),
                         fmt::format("{:.0f} C", *usual.temperature_c)});
  }
  return contrasts;
}

std::string advice_for(const std::vector<Contrast>& contrasts) {
  constexpr auto kAdvice = std::to_array<std::pair<std::string_view, const char*>>({
      {"other processes", "stop the other processes"},
      {"PCIe width", "reseat the card or its riser"},
      {"PCIe generation", "check the slot and the firmware's settings"},
      {"power limit", "restore the power limit"},
      {"throttling", "check its cooling and power"},
      {"temperature", "check its cooling"},
      {"clock", "check for locked clocks"},
      {"driver", "install the peers' driver"},
  });
  for (const auto& [field, advice] : kAdvice) {
    if (std::ranges::count(contrasts, field, &Contrast::field) != 0) return advice;
  }
  return "";
}

}  // namespace gpubench::fleet
