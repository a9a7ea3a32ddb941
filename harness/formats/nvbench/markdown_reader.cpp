// What nvbench prints: its devices, a log, and a table for each benchmark and device.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/errors.h"
#include "core/text.h"
#include "formats/nvbench/run.h"
#include "formats/readers.h"
#include "suite/encoding.h"

namespace gpubench {
namespace nvbench {
namespace {

using Cells = std::vector<std::string>;

// Removes the prefix, if the text starts with it.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim(text.substr(prefix.size()));
  return true;
}

// Without the colours of --color, the marks of a quotation, and a browser's no-break spaces.
std::string plain(std::string_view line) {
  std::string text;
  for (std::size_t at = line.find('\x1b'); at != std::string_view::npos; at = line.find('\x1b')) {
    text += line.substr(0, at);
    line.remove_prefix(std::min(line.find('m', at), line.size() - 1) + 1);
  }
  text += line;
  constexpr std::string_view kNoBreak = "\u00a0";
  for (std::size_t at = text.find(kNoBreak); at != std::string::npos;
       at = text.find(kNoBreak, at)) {
    text.replace(at, kNoBreak.size(), kNoBreak.size(), ' ');
  }
  return text.erase(0, text.find_first_not_of("> \t"));
}

// A table has "2^20 = 1048576", and the log "2^20".
Value axis_value(std::string_view text) {
  constexpr int kLargestExponent = 62;
  if (std::string_view rest = text; take(rest, "2^")) {
    const int exponent = leading_number(rest, -1);
    if (exponent >= 0 && exponent <= kLargestExponent) return std::int64_t{1} << exponent;
  }
  if (const auto whole = number_from<std::int64_t>(text)) return *whole;
  if (const auto real = number_from<double>(text); real && std::isfinite(*real)) return *real;
  return std::string(text);
}

using Units = std::initializer_list<std::pair<std::string_view, double>>;

const Units kTimes{{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}};
const Units kByteRates{{"B/s", 1},    {"KB/s", 1e3},  {"MB/s", 1e6},
                       {"GB/s", 1e9}, {"TB/s", 1e12}, {"PB/s", 1e15}};
const Units kCounts{{"", 1},    {"x", 1},   {"%", 0.01}, {"K", 1e3},
                    {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}};

std::optional<double> figure_from(std::string_view cell, Units units) {
  double number = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
  const auto* unit = std::ranges::find(units, trim({end, cell.end()}), &Units::value_type::first);
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  return number * unit->second;
}

bool is_time_heading(std::string_view heading) {
  return heading == "GPU Time" || heading == "CPU Time" || heading == "Batch GPU";
}

bool is_measured(std::string_view heading) {
  return is_time_heading(heading) ||
         std::ranges::count(names("Samples", "Noise", "GlobalMem BW", "BWUtil", "Batch"), heading) >
             0 ||
         std::ranges::count(kCounters, heading, &CounterNames::heading) > 0;
}

Cells cells_of(std::string_view line) {
  line.remove_prefix(1);
  if (line.ends_with('|')) line.remove_suffix(1);
  return split(line, '|');
}

class Reader {
 public:
  // Absent if nothing shows the text to be nvbench's.
  std::optional<Run> read(std::string_view text) && {
    for (int number = 1; !text.empty(); ++number) {
      const std::size_t end = std::min(text.find('\n'), text.size());
      try {
        read_line(trim(plain(text.substr(0, end))));
      } catch (const InputError& error) {
        throw InputError(fmt::format("line {}: {}", number, error.what()));
      }
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (!recognized_) return std::nullopt;
    for (const auto& [index, gpu_seen] : gpus_) {
      run_.devices[index] = gpu(index, gpu_seen.name, gpu_seen.facts);
    }
    for (auto& [index, state] : skipped_) {
      if (index != kHost) run_.devices.try_emplace(index, gpu(index, "unknown (nvbench)", {}));
      run_.states[index].push_back(std::move(state));
    }
    return std::move(run_);
  }

 private:
  struct Gpu {
    std::string name;
    GpuFacts facts;
  };

  void read_line(std::string_view line) {
    if (line.starts_with('|')) {
      read_table(line);
      return;
    }
    if (!line.empty()) headings_.clear();
    if (take(line, "### [") || take(line, "## [")) {
      read_device(line);
    } else if (take(line, "## ")) {
      benchmark_ = line;
      device_ = kHost;
    } else if (take(line, "* ")) {
      if (device_ != kHost) read_fact(line, gpus_[device_].facts);
    } else if (take(line, "Run: ")) {
      read_start(line);
    } else if (running_ && (take(line, "Skip:") || take(line, "Fail:"))) {
      // A table leaves out such a state.
      running_->second.skip_reason = line;
      skipped_.push_back(std::move(*running_));
      running_.reset();
    }
    recognized_ = recognized_ || (line == "# Benchmark Results" && !axes_logged_.empty());
  }

  // "0] `Tesla T4`"
  void read_device(std::string_view text) {
    const std::size_t bracket = text.find("] ");
    const auto index = number_from<int>(text.substr(0, bracket));
    if (!index || *index < 0 || bracket == std::string_view::npos) return;
    std::string name(trim(text.substr(bracket + 1)));
    std::erase(name, '`');
    device_ = *index;
    const Gpu& known = gpus_.try_emplace(device_, Gpu{.name = name}).first->second;
    if (known.name != name) clashes_.insert(device_);
  }

  static void read_fact(std::string_view text, GpuFacts& facts) {
    const auto number = [&] { return std::int64_t{std::max(leading_number(text, 0), 0)}; };
    if (take(text, "SM Version:")) {
      facts.sm_version = number();
    } else if (take(text, "Number of SMs:")) {
      facts.sms = number();
    } else if (take(text, "L2 Cache Size:")) {
      facts.cache_bytes = number() << 10U;
    } else if (take(text, "Global Memory Bus Peak:")) {
      facts.peak_bytes_per_s = number() * 1'000'000'000;
    }
  }

  // "[1/3] copy [Device=0 T=unsigned int N=2^20]"
  void read_start(std::string_view text) {
    if (text.starts_with('[')) text = trim(text.substr(text.find(']') + 1));
    const std::size_t bracket = std::min(text.find(" ["), text.size());
    running_ = {kHost, {.benchmark = std::string(text.substr(0, bracket))}};
    auto& [device, state] = *running_;
    text.remove_prefix(bracket);
    if (take(text, " [") && text.ends_with(']')) text.remove_suffix(1);
    std::vector<std::pair<std::string, std::string>> axes;
    for (const std::string& word : split(text, ' ')) {
      if (const std::size_t equals = word.find('='); equals != std::string::npos) {
        axes.emplace_back(word.substr(0, equals), word.substr(equals + 1));
      } else if (!axes.empty()) {
        axes.back().second += " " + word;
      }
    }
    std::set<std::string>& logged = axes_logged_[state.benchmark];
    for (const auto& [name, value] : axes) {
      if (name == "Device") {
        device = std::max(leading_number(value, kHost), kHost);
      } else {
        state.axes.set(name, axis_value(value));
        logged.insert(name);
      }
    }
  }

  void read_table(std::string_view line) {
    if (line.find_first_not_of("|-: ") == std::string_view::npos) return;
    Cells cells = cells_of(line);
    if (std::ranges::any_of(cells, is_time_heading)) {
      start_table(std::move(cells));
    } else if (headings_.empty()) {
      const auto is_count = [](const std::string& cell) {
        return cell.ends_with('x') && figure_from(cell, kCounts);
      };
      if (recognized_ && std::ranges::any_of(cells, is_count)) {
        throw InputError("other text parts this row from the headings of its table");
      }
    } else if (cells.size() != headings_.size() || !line.ends_with('|')) {
      throw InputError(fmt::format("this row is cut short or changed: its table has {}",
                                   counted(headings_.size(), "column")));
    } else {
      run_.states[device_].push_back(state_of(cells));
    }
  }

  void start_table(Cells headings) {
    recognized_ = true;
    headings_ = std::move(headings);
    if (benchmark_.empty()) {
      throw InputError("nvbench's table needs the '## NAME' that names its benchmark above it");
    }
    if (device_ == kHost && (column("GPU Time") || column("Batch GPU"))) {
      throw InputError("nvbench's table needs the '### [0] NAME' that names its GPU above it");
    }
    if (clashes_.contains(device_)) {
      throw InputError(
          fmt::format("two models are called GPU {}; keep one run in a file", device_));
    }
  }

  [[nodiscard]] std::optional<std::size_t> column(std::string_view heading) const {
    const auto found = std::ranges::find(headings_, heading);
    if (found == headings_.end()) return std::nullopt;
    return found - headings_.begin();
  }

  // Without the log, a benchmark's own summaries look like axes, unless they are sizes.
  [[nodiscard]] Params axes_of(const Cells& cells) const {
    const auto logged = axes_logged_.find(benchmark_);
    Params axes;
    bool leading = true;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string& heading = headings_[i];
      leading = leading && !is_measured(heading);
      if (is_measured(heading)) continue;
      const bool is_axis = logged != axes_logged_.end()
                               ? logged->second.contains(heading.substr(heading.rfind(' ') + 1))
                               : leading && !cells[i].ends_with("iB") && !cells[i].ends_with(" B");
      if (is_axis && !cells[i].empty()) axes.set(heading, axis_value(cells[i]));
    }
    return axes;
  }

  [[nodiscard]] State state_of(const Cells& cells) const {
    State state{.benchmark = benchmark_, .axes = axes_of(cells)};
    const auto read = [&](std::string_view tag, std::optional<std::size_t> at, Units units) {
      if (!at || cells[*at].empty()) return;
      const std::optional<double> figure = figure_from(cells[*at], units);
      if (!figure) {
        throw InputError(fmt::format("{} is not a figure as nvbench prints it under {}",
                                     in_quotes(cells[*at]), in_quotes(headings_[*at])));
      }
      state.summaries.emplace(tag, *figure);
    };
    const bool on_gpu = column("GPU Time") || column("Batch GPU");
    const Tags& tags = on_gpu ? kCold : kCpuOnly;
    if (const std::optional<std::size_t> mean = column(on_gpu ? "GPU Time" : "CPU Time")) {
      read(tags.mean, mean, kTimes);
      // These two headings repeat: a time has its noise after it, and its count before it.
      if (*mean + 1 < cells.size() && headings_[*mean + 1] == "Noise") {
        read(tags.deviation, *mean + 1, kCounts);
      }
      std::optional<std::size_t> samples;
      for (std::size_t i = 0; i < *mean; ++i) {
        if (headings_[i] == "Samples") samples = i;
      }
      read(tags.samples, samples, kCounts);
    }
    read(tags.bytes_per_s, column("GlobalMem BW"), kByteRates);
    read(kBatch.mean, column("Batch GPU"), kTimes);
    for (const CounterNames& each : kCounters) read(each.tag, column(each.heading), kCounts);
    return state;
  }

  Run run_;
  bool recognized_ = false;
  std::map<int, Gpu> gpus_;
  std::set<int> clashes_;
  std::map<std::string, std::set<std::string>> axes_logged_;  // For each benchmark.
  std::optional<std::pair<int, State>> running_;              // With its device.
  std::vector<std::pair<int, State>> skipped_;
  std::string benchmark_;
  int device_ = kHost;
  Cells headings_;  // Empty outside a table.
};

}  // namespace
}  // namespace nvbench

std::optional<Results> read_nvbench_markdown(const std::string& bytes) {
  if (bytes.starts_with('{')) return std::nullopt;
  std::optional<nvbench::Run> run = nvbench::Reader().read(to_utf8(bytes));
  return run ? std::optional(nvbench::results_of(std::move(*run))) : std::nullopt;
}

}  // namespace gpubench
