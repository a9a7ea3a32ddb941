#include "backends/hip/smi.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/hip/amd_hardware.h"
#include "backends/hip/runtime.h"
#include "backends/pci.h"

namespace gpubench::hip {
namespace {

using smi::kSuccess;
namespace amd = smi::amd;

template <typename... Args>
int call(const SharedLibrary& library, smi::Function<Args...> function,
         std::type_identity_t<Args>... args) {
  const auto pointer = library.find<int (*)(Args...)>(function.name);
  return pointer == nullptr ? smi::kNotSupported : pointer(args...);
}

// Either library may succeed and give zero for a sensor that the driver does not have.
std::optional<double> reading(auto value, double factor) {
  return value > 0 ? std::optional(static_cast<double>(value) * factor) : std::nullopt;
}

template <typename Value>
std::optional<double> query(const SharedLibrary& library, auto function, double factor,
                            auto... args) {
  Value value = 0;
  if (call(library, function, args..., &value) != kSuccess) return std::nullopt;
  return reading(value, factor);
}

std::optional<double> read_energy(const SharedLibrary& library, auto function, auto card) {
  std::uint64_t count = 0;
  float microjoules = 0;
  std::uint64_t time = 0;
  if (call(library, function, card, &count, &microjoules, &time) != kSuccess) return std::nullopt;
  return reading(count, microjoules * 1e-6);
}

// `list` takes a place and its length, and leaves there how much it filled. Empty if it fails.
template <typename Item>
std::vector<Item> listed(auto list) {
  constexpr std::uint32_t kMost = 1024;
  std::vector<Item> items(kMost);
  std::uint32_t count = kMost;
  items.resize(list(items.data(), &count) == kSuccess ? std::min(count, kMost) : 0);
  return items;
}

struct Match {
  smi::Card index;
  bool exact;  // Otherwise it is some partition of the card, which has the same sensors.
};

// `address_of` takes an index below `count` and a place, and returns the library's status.
std::optional<Match> find_address(std::uint64_t wanted, std::size_t count, auto address_of) {
  constexpr std::uint64_t kCard = 0xffffffff0000fff8;  // The other bits may number a partition.
  std::optional<Match> match;
  for (smi::Card index = 0; index < count; ++index) {
    std::uint64_t address = 0;
    if (address_of(index, &address) != kSuccess || ((address ^ wanted) & kCard) != 0) continue;
    // Releases differ in how they number partitions.
    if (match) return Match{match->index, false};
    match = Match{index, true};
  }
  return match;
}

struct ProcessCalls {
  smi::ListProcesses processes;
  smi::ListCardsOfProcess cards_of_process;
  int ended;  // The status for a process that has gone since it was listed.
};

// This process is among those that have a queue on the card.
std::optional<int> count_others(const SharedLibrary& library, const ProcessCalls& calls,
                                const Match& card) {
  if (!card.exact) return std::nullopt;
  const auto processes = listed<smi::ProcessInfo>(
      [&](auto* place, auto* count) { return call(library, calls.processes, place, count); });
  int users = 0;
  bool all_read = true;
  for (const smi::ProcessInfo& process : processes) {
    const auto cards = listed<smi::Card>([&](auto* place, auto* count) {
      const int status = call(library, calls.cards_of_process, process.id, place, count);
      all_read = all_read && (status == kSuccess || status == calls.ended);
      return status;
    });
    if (std::ranges::count(cards, card.index) != 0) ++users;
  }
  return users > 1 || (users == 1 && all_read) ? std::optional(users - 1) : std::nullopt;
}

class RocmSmiCard final : public SmiCard {
 public:
  static std::unique_ptr<SmiCard> find(std::uint64_t address) {
    static const bool kReady = call(library(), smi::kInit, 0) == kSuccess;
    std::uint32_t count = 0;
    if (!kReady || call(library(), smi::kCountDevices, &count) != kSuccess) return nullptr;
    const auto match = find_address(address, count, [](smi::Card card, std::uint64_t* place) {
      return call(library(), smi::kPciAddress, card, place);
    });
    return match ? std::make_unique<RocmSmiCard>(*match) : nullptr;
  }

  explicit RocmSmiCard(Match card) : card_(card) {}

  [[nodiscard]] GpuMetrics metrics() const override {
    return read_gpu_metrics(smi::kNarrowCounters, [&](void* place) {
      return call(library(), smi::kMetrics, card_.index, place);
    });
  }
  [[nodiscard]] PowerReadings power() const override {
    const auto watts = [&](auto function, auto... sensor) {
      return query<std::uint64_t>(library(), function, 1e-6, card_.index, sensor...);
    };
    const std::optional<double> socket = watts(smi::kSocketPower);
    return {.watts = socket ? socket : watts(smi::kAveragePower, smi::kFirstSensor),
            .limit_w = watts(smi::kPowerCap, smi::kFirstSensor),
            .default_limit_w = watts(smi::kDefaultPowerCap)};
  }
  [[nodiscard]] std::optional<double> energy_joules() const override {
    return read_energy(library(), smi::kEnergy, card_.index);
  }
  [[nodiscard]] std::optional<double> temperature_c(smi::Sensor sensor, int metric) const override {
    return query<std::int64_t>(library(), smi::kTemperature, 1e-3, card_.index, sensor, metric);
  }
  [[nodiscard]] std::optional<int> other_processes() const override {
    return count_others(library(), {smi::kProcesses, smi::kCardsOfProcess, smi::kNotFound}, card_);
  }

 private:
  static const SharedLibrary& library() {
    // ROCm 7 and Debian number the library 1, and ROCm 6 numbers it 7.
    static const SharedLibrary kLibrary = SharedLibrary::first_of(rocm_library_paths(
        {"librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6", "librocm_smi64.so.5"}));
    return kLibrary;
  }

  Match card_;
};

struct AmdSmi {
  SharedLibrary library;
  smi::MetricsLayout layout;
};

// The file's name is what says which layout the library has.
std::optional<AmdSmi> start_amd_smi() {
  std::vector<std::string> files(amd::kReleases.size());
  std::ranges::transform(amd::kReleases, files.begin(), &amd::Release::file);
  for (const std::string& path : rocm_library_paths(files)) {
    const SharedLibrary library(path);
    if (!library.loaded()) continue;
    if (call(library, amd::kInit, amd::kGpusOnly) != kSuccess) break;
    for (const amd::Release& release : amd::kReleases) {
      if (path.ends_with(release.file)) return AmdSmi{library, release.layout};
    }
  }
  return std::nullopt;
}

class AmdSmiCard final : public SmiCard {
 public:
  static std::unique_ptr<SmiCard> find(std::uint64_t address) {
    static const std::optional<AmdSmi> kStarted = start_amd_smi();
    if (!kStarted) return nullptr;
    const SharedLibrary& library = kStarted->library;
    const auto sockets = listed<amd::Socket>(
        [&](auto* place, auto* count) { return call(library, amd::kSockets, count, place); });
    std::vector<amd::Processor> processors;
    bool one_to_a_socket = true;
    for (amd::Socket socket : sockets) {
      const auto own = listed<amd::Processor>([&](auto* place, auto* count) {
        return call(library, amd::kProcessors, socket, count, place);
      });
      one_to_a_socket = one_to_a_socket && own.size() == 1;
      processors.insert(processors.end(), own.begin(), own.end());
    }
    auto match = find_address(address, processors.size(), [&](smi::Card card, auto* place) {
      return call(library, amd::kPciAddress, processors[card], place);
    });
    if (!match) return nullptr;
    // A process's cards come as ROCm SMI's indices, and grouping by socket may change their order.
    match->exact = match->exact && one_to_a_socket;
    return std::make_unique<AmdSmiCard>(*kStarted, processors[match->index], *match);
  }

  AmdSmiCard(AmdSmi started, amd::Processor processor, Match card)
      : smi_(std::move(started)), processor_(processor), card_(card) {}

  [[nodiscard]] GpuMetrics metrics() const override {
    return read_gpu_metrics(smi_.layout, [&](void* place) {
      return call(smi_.library, amd::kMetrics, processor_, place);
    });
  }
  [[nodiscard]] PowerReadings power() const override {
    amd::PowerCaps caps{};
    if (call(smi_.library, amd::kPowerCaps, processor_, smi::kFirstSensor, &caps) != kSuccess) {
      caps = {};
    }
    // The struct of amdsmi_get_power_info changes between releases.
    return {.watts = metrics().power_w,
            .limit_w = reading(caps.microwatts, 1e-6),
            .default_limit_w = reading(caps.default_microwatts, 1e-6)};
  }
  [[nodiscard]] std::optional<double> energy_joules() const override {
    return read_energy(smi_.library, amd::kEnergy, processor_);
  }
  [[nodiscard]] std::optional<double> temperature_c(smi::Sensor sensor, int metric) const override {
    return query<std::int64_t>(smi_.library, amd::kTemperature, 1, processor_, sensor, metric);
  }
  [[nodiscard]] std::optional<int> other_processes() const override {
    return count_others(smi_.library, {amd::kProcesses, amd::kCardsOfProcess, amd::kNotFound},
                        card_);
  }

 private:
  AmdSmi smi_;
  amd::Processor processor_;
  Match card_;
};

// By PCI address, since SMI numbers devices differently and ignores HIP_VISIBLE_DEVICES. Null if
// neither library starts and lists it.
// AMD SMI goes first, since a ROCm SMI beside it may be left from a release too old for the card.
std::unique_ptr<SmiCard> find_smi_card(const std::string& pci_address) {
  const std::optional<std::uint64_t> address = pack_pci_address(pci_address);
  if (!address) return nullptr;
  std::unique_ptr<SmiCard> card = AmdSmiCard::find(*address);
  return card ? std::move(card) : RocmSmiCard::find(*address);
}

}  // namespace

SmiDevice::SmiDevice(const DeviceInfo& device)
    : pci_address_(device.pci_address),
      arch_(device.arch),
      card_(find_smi_card(device.pci_address)),
      throttling_(arch_, card_
                             ? card_->temperature_c(smi::kJunctionSensor, smi::kCriticalTemperature)
                             : std::nullopt) {
  throttle_reasons();  // Sets the counters' starting point.
}

ThrottleReasons SmiDevice::throttle_reasons() {
  return card_ ? throttling_.reasons(card_->metrics()) : std::nullopt;
}

Telemetry SmiDevice::read() {
  if (!card_) return {};
  const GpuMetrics metrics = card_->metrics();
  const PowerReadings power = card_->power();
  const auto temperature = [&](smi::Sensor sensor) {
    return card_->temperature_c(sensor, smi::kCurrentTemperature);
  };
  const std::optional<double> junction = temperature(smi::kJunctionSensor);
  // The firmware knows the link to the host even where Linux cannot see it, but not its limits.
  const PcieLink link = read_host_link(pci_address_, arch_);
  return {
      .clock_hz = metrics.clock_hz,
      .memory_clock_hz = metrics.memory_clock_hz,
      .power_w = power.watts,
      .power_limit_w = power.limit_w,
      .default_power_limit_w = power.default_limit_w,
      .temperature_c = junction ? junction : temperature(smi::kEdgeSensor),
      .pcie_generation = link.generation ? link.generation : metrics.pcie_generation,
      .pcie_max_generation = link.max_generation,
      .pcie_width = link.width ? link.width : metrics.pcie_width,
      .pcie_max_width = link.max_width,
      .other_processes = card_->other_processes(),
      .throttle_reasons = throttling_.reasons(metrics),
  };
}

}  // namespace gpubench::hip
