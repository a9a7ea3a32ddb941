#include "commands/reproduce/shortfall_causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "commands/reproduce/recipes.h"
#include "core/units.h"
#include "results/pcie_link.h"
#include "workload/roles.h"

namespace gpubench::reproduce {
namespace {

using enum CauseStatus;

class CauseFinder : Shortfall {
 public:
  explicit CauseFinder(const Shortfall& shortfall) : Shortfall(shortfall) {}

  std::vector<Cause> run() && {
    causes_.push_back(compare_models(check, device));
    look_at_recipe();
    std::ranges::move(compare_conditions(*this), std::back_inserter(causes_));
    if (is_bandwidth(claim_)) stays_on_device() ? look_at_peak() : look_at_link();
    if (is_arithmetic(claim_)) look_at_arithmetic_peak();
    if (item.traits.reaches_host || !device.is_gpu) look_at_numa();
    if (item.work.flows > 1 && find_param(item, ParamRole::gpu_set) != nullptr) look_at_gpu_count();
    if (device.is_gpu) {
      // A count of cycles hardly depends on their length, nor a copy engine's link on the cores.
      const bool timed = claim_.quantity != &metrics::kCyclesPerLoad;
      if (timed) look_at_throttling();
      if (timed && (stays_on_device() || !item.traits.by_driver)) {
        look_at_power();
        // Dense arithmetic lowers any GPU's clock until it fits the power limit.
        if (!is_arithmetic(claim_) || !(is_power_bound(rounds) || claim_.conditions.clock_hz))
          look_at_clock();
      }
      look_at_other_processes();
      look_at_modes();
    }
    look_at_host();
    guess();
    return std::move(causes_);
  }

 private:
  void add(CauseStatus status, std::string topic, std::string text, std::string remedy = {}) {
    causes_.push_back({status, std::move(topic), std::move(text), std::move(remedy)});
  }

  [[nodiscard]] const Note* warning(Code code) const {
    const auto found = std::ranges::find(item.warnings, code, &Note::code);
    return found == item.warnings.end() ? nullptr : &*found;
  }

  // The lowest that any round read.
  template <typename T>
  [[nodiscard]] std::optional<T> least(std::optional<T> Telemetry::* sensor) const {
    std::optional<T> lowest;
    for (const Round& round : rounds) {
      const std::optional<T>& value = round.telemetry.*sensor;
      if (value && (!lowest || *value < *lowest)) lowest = value;
    }
    return lowest;
  }

  [[nodiscard]] bool is_peer() const { return item.traits.reaches_peer; }

  [[nodiscard]] bool stays_on_device() const {
    return !device.is_gpu || (!item.traits.reaches_host && !is_peer() && !item.traits.within_host);
  }

  void look_at_recipe() {
    for (const std::string& difference : claim_.differences) {
      if (is_override(difference)) add(observed, "recipe", difference, "run it unchanged");
    }
    if (std::ranges::count(rounds, StopReason::time_limit, &Round::stop) != 0) {
      add(observed, "time_limit", "warm-up or sampling was cut short to keep --time-limit",
          "allow more time");
    }
  }

  void look_at_link() {
    if (!item.traits.reaches_host && !is_peer()) return;
    const LinkJudgement link = judge_link(rounds);
    const std::optional<double> ceiling = link.ceiling_bytes_per_s;
    // A link carries its ceiling in each of two directions, and a pattern has a link for each flow.
    const auto ways = static_cast<double>(check.terms.size()) * item.work.counted_flows;
    // Bus bandwidth is already that of one GPU's link.
    const double counting = item.work.convention == ByteConvention::bus
                                ? ways
                                : item.work.payload_bytes / counted_bytes(claim_, item.work);
    const double claimed = published_ * counting / ways;
    const bool could_be_pcie =
        !ceiling || place.figure.value_or(Figure{}).value * counting / ways <= *ceiling;
    if (is_peer()) {
      add(unknown, "peer_link", "the state of NVLink or xGMI, and that of the other GPU");
      if (!could_be_pcie) {
        add(excluded, "pcie_link", "the PCIe link, since the copy is too fast to have used it");
        return;
      }
    }
    const bool is_half = link.health == LinkHealth::half_width;
    if (link.health == LinkHealth::degraded) {
      add(observed, "pcie_link",
          fmt::format("the PCIe link width or generation of {} is reduced: {}{}", device.id,
                      link.shortfall,
                      is_peer() ? ", which matters if the copy goes over PCIe" : ""),
          "check the slot, the riser and the firmware's settings");
    } else if (ceiling && could_be_pcie && claimed > *ceiling && !is_peer()) {
      add(observed, "pcie_link",
          fmt::format("the claim is above the {} that the PCIe link of {} ({}) can carry",
                      format_rate(*ceiling, "B/s"), device.id,
                      is_half ? link.shortfall : link.state),
          is_half ? "unless the machine is wired so by design, check the slot and the riser" : "");
    } else if (link.health == LinkHealth::full) {
      add(excluded, "pcie_link", fmt::format("a degraded PCIe link ({})", link.state));
    } else if (is_half) {
      add(unknown, "pcie_link",
          fmt::format("whether the PCIe link is {} by design, as on many clouds", link.shortfall));
    } else {
      add(unknown, "pcie_link", "the link to the host");
    }
  }

  void look_at_peak() {
    const Work& work = item.work;
    const double moved = (work.read_bytes + work.written_bytes) / work.counted_flows;
    const double claimed =
        published_ / static_cast<double>(check.terms.size()) * moved / counted_bytes(claim_, work);
    const std::optional<double> peak = device.peak_bytes_per_s;
    const bool above = peak && claimed > *peak;
    const bool fits = moved <= static_cast<double>(device.cache_bytes);
    const std::string cache = format_bytes(static_cast<double>(device.cache_bytes));
    if (above) {
      add(observed, "peak",
          fmt::format("the claim is above the {} peak of the memory of {}, counting reads and "
                      "writes; {}",
                      format_rate(*peak, "B/s"), device.id,
                      fits ? "its data fits in " + cache + " of cache, so it is a cache's figure"
                           : "it comes from a faster memory, or from a larger cache"));
    } else if (peak) {
      add(excluded, "peak",
          fmt::format("a claim above the memory's peak ({})", format_rate(*peak, "B/s")));
    } else {
      add(unknown, "peak", "the peak bandwidth of this device's memory");
    }
    // That helps this machine as much as the report's, so it is no explanation by itself.
    if (fits && !above) {
      add(conjecture, "cache",
          "the data fits in " + cache + " of cache, where small differences of method weigh more");
    }
  }

  void look_at_arithmetic_peak() {
    const std::optional<double> peak = item.work.peak_flop_per_s;
    if (!peak) {
      add(unknown, "peak", "the peak of this device's arithmetic");
    } else if (published_ > *peak) {
      add(observed, "peak",
          fmt::format("the claim is above the {} peak of {} for this type, at its rated clock",
                      format_rate(*peak, "FLOP/s"), device.id));
    } else {
      add(excluded, "peak",
          fmt::format("a claim above the arithmetic's peak ({})", format_rate(*peak, "FLOP/s")));
    }
  }

  void look_at_numa() {
    const bool one_node =
        !context.numa_nodes.empty() && context.numa_nodes.find_first_of(",-") == std::string::npos;
    const std::optional<std::int64_t> asked = integer_param(item, ParamRole::numa_node);
    if (const Note* unbound = warning("numa_unbound")) {
      add(observed, "numa", unbound->message);
    } else if (one_node) {
      add(excluded, "numa", "far host memory (there is one NUMA node)");
    } else if (!device.is_gpu || !device.numa_node) {
      add(unknown, "numa", "how far the memory's NUMA node is from the device");
    } else if (asked && *asked != *device.numa_node) {
      add(observed, "numa",
          fmt::format("host memory is on NUMA node {}, and {} is on node {}", *asked, device.id,
                      *device.numa_node),
          "--match median uses each GPU's own node");
    } else {
      add(excluded, "numa", "far host memory (it is on the GPU's NUMA node)");
    }
  }

  void look_at_gpu_count() {
    const std::size_t theirs = check.gpus_there();
    const std::size_t ours = item.other_gpus.size() + 1;
    if (theirs == 0) {
      add(unknown, "gpu_count", "how many GPUs the publisher's run kept busy");
    } else if (theirs == ours) {
      add(excluded, "gpu_count", "another number of GPUs");
    } else {
      add(observed, "gpu_count",
          fmt::format("this keeps {} busy at once, and the report has {}", counted(ours, "GPU"),
                      theirs));
    }
  }

  void look_at_throttling() {
    std::set<std::string> reasons;
    double flagged = 0;
    double samples = 0;
    bool readable = true;
    for (const Round& round : rounds) {
      const ThrottleReasons& seen = round.telemetry.throttle_reasons;
      if (seen) reasons.insert(seen->begin(), seen->end());
      readable = readable && seen;
      flagged += static_cast<double>(round.throttled.size());
      samples += static_cast<double>(round.samples.size());
    }
    // For arithmetic that is usual, and has its own topic.
    const bool capped = is_arithmetic(claim_) && reasons.erase(kPowerCapReason) > 0;
    if (reasons.empty()) {
      add(readable ? excluded : unknown, "throttling", capped ? "other throttling" : "throttling");
      return;
    }
    add(observed, "throttling",
        fmt::format("{} throttled ({}) {}", device.id, fmt::join(reasons, ", "),
                    flagged > 0 ? fmt::format("in {:.3g}% of the samples", 100 * flagged / samples)
                                : "just after the samples"),
        "check its cooling and power");
  }

  void look_at_power() {
    const std::optional<double> cap = least(&Telemetry::power_limit_w);
    const std::optional<double> usual = least(&Telemetry::default_power_limit_w);
    if (!cap || !usual || *usual <= 0) {
      add(unknown, "power_cap", "whether the power cap is lowered");
    } else if (*cap < *usual - 1) {
      add(observed, "power_cap",
          fmt::format("the power cap of {} is {:.0f} W, and its default is {:.0f} W", device.id,
                      *cap, *usual),
          "restore the power cap");
    } else {
      add(excluded, "power_cap", fmt::format("a lowered power cap ({:.0f} W)", *cap));
    }
  }

  // A GeForce runs between its rated clock and a highest one that it never reaches.
  void look_at_clock() {
    constexpr double kNear = 0.9;
    // Only NVML gives the highest. AMD's reading falls to nothing between bursts, so it says
    // little.
    const std::optional<double> clock =
        least(&Telemetry::max_clock_hz) ? least(&Telemetry::clock_hz) : std::nullopt;
    const double rated = device.rated_clock_hz;
    if (clock && *clock < kNear * rated) {
      add(observed, "clock",
          fmt::format("the clock of {} was as low as {:.0f} MHz, and it is rated for {:.0f}",
                      device.id, *clock / 1e6, rated / 1e6),
          "see whether its clocks are locked");
    } else if (clock && rated > 0 && (*clock > rated || *clock >= kNear * device.max_clock_hz)) {
      add(excluded, "clock", "a low core clock");
    } else {
      add(unknown, "clock", "whether the clock is as high as it can be");
    }
  }

  void look_at_other_processes() {
    std::optional<int> most;
    for (const Round& round : rounds) most = std::max(most, round.telemetry.other_processes);
    if (most.value_or(0) == 0) {
      add(most ? excluded : unknown, "other_processes", "other processes on the GPU");
      return;
    }
    add(observed, "other_processes",
        fmt::format("other processes used {}: at least {}", device.id, most.value_or(0)),
        "stop them, or choose an idle GPU with --device");
  }

  void look_at_modes() {
    if (device.backend != "cuda") {
      add(unknown, "partitioning", "whether the GPU is partitioned");
      return;
    }
    // Only NVML tells of these two, and it gives the clock too.
    const CauseStatus otherwise = least(&Telemetry::clock_hz) ? excluded : unknown;
    const auto mode = [&](bool on, CauseStatus off, const char* topic, const char* name) {
      on ? add(observed, topic, fmt::format("{} is on for {}", name, device.id))
         : add(off, topic, name);
    };
    mode(device.mig, otherwise, "mig", "MIG");
    mode(device.confidential, otherwise, "confidential", "Confidential Computing");
    if (device.mps) add(observed, "mps", "MPS is on, so other clients may share " + device.id);
  }

  void look_at_host() {
    if (!device.watched_by.empty()) {
      add(observed, "profiler",
          device.watched_by + " is set, so a profiler or blocking launches slow each sample",
          "run without it");
    }
    // A GPU's own timer, behind the stream blocker, does not see the host's delays.
    const bool host_matters = !device.is_gpu || item.measure.timer == TimerKind::host ||
                              item.traits.blocks_host || !device.watched_by.empty();
    for (const Code code : {Code("host_busy"), Code("cpu_governor"), Code("oversubscribed")}) {
      const Note* note = warning(code);
      if (note != nullptr && host_matters) add(observed, code.text(), note->message);
    }
    if (!device.is_gpu) {
      add(unknown, "host_state", "the CPU's clock, and other users of its memory");
    }
  }

  void guess() {
    const std::string& driver = check.publication->report.driver;
    if (device.is_gpu && driver.empty()) add(unknown, "driver", "the publisher's driver version");
    if (device.is_gpu && !driver.empty() && device.driver.find(driver) == std::string::npos) {
      add(conjecture, "driver",
          fmt::format("the driver may matter: the report names {}, and this is {}", driver,
                      device.driver));
    }
    if (judgement.within_noise()) {
      add(conjecture, "noise", "it may be noise, since the interval crosses the limit",
          "raise --rounds");
    }
    if (!claim_.assumed.empty()) {
      add(conjecture, "assumption", "the publisher may not have run what is assumed");
    }
    if (!item.traits.by_driver && !item.work.by_vendor_library) {
      add(conjecture, "kernel", "gpubench's kernel may be slower here than the tool's own");
    }
    if (item.traits.reaches_host) {
      add(conjecture, "host",
          "the host's memory, an IOMMU or a shared PCIe switch may be the limit");
    } else if (is_peer()) {
      add(conjecture, "topology", "the GPUs may be wired otherwise than the publisher's");
    }
  }

  const Claim& claim_ = check.first();
  double published_ = typical_of(check).value;
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Cause> find_causes(const Shortfall& shortfall) { return CauseFinder(shortfall).run(); }

}  // namespace gpubench::reproduce
