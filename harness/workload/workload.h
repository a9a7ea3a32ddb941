// What a kind of benchmark must provide. The harness knows workloads only through this.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/device.h"
#include "workload/schema.h"

namespace gpubench {

// A remark for people, with a stable code for programs.
struct Note {
  std::string code;
  std::string message;

  bool operator==(const Note&) const = default;
};

enum class ByteConvention : std::uint8_t { payload, read_write };

template <>
inline constexpr auto kEnumNames<ByteConvention> = names("payload", "read_write");

// What one launch does.
struct Work {
  double payload_bytes = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  double flop_count = 0;
  ByteConvention convention = ByteConvention::read_write;
  // The ceiling on bytes read plus written, if one is known.
  std::optional<double> peak_bytes_per_s;

  [[nodiscard]] double counted_bytes() const {
    return convention == ByteConvention::payload ? payload_bytes : read_bytes + written_bytes;
  }
};

// How launches may be timed.
struct Traits {
  // Queueing it waits for the device, so it would deadlock behind a gate.
  bool blocks_host = false;
  bool capturable = true;       // Every launch is the same, so a graph may replay one.
  std::int64_t operations = 1;  // Kernels and copies that one launch queues.
  bool reaches_host = false;    // On a GPU, its speed depends on the link to host memory.
};

struct Needs {
  double device_bytes = 0;
  double host_bytes = 0;
  std::optional<int> peer;       // A second device that the case keeps busy.
  std::optional<Note> obstacle;  // Why it cannot run here, apart from memory and dtype.
  std::vector<Note> warnings;
  Work work;
  Traits traits;
};

using Counters = std::map<std::string, double>;

// Bytes of 0xff are a NaN in every floating-point type.
inline constexpr std::uint8_t kPoison = 0xff;

// One case, allocated and ready to be launched many times on the stream that it was prepared for.
// A check that finds a wrong value throws CaseFailure.
class Trial {
 public:
  virtual ~Trial() = default;

  // Untimed, before each sample: establishes the state that a launch starts from.
  virtual void reset() {}
  virtual void launch() = 0;
  virtual void poison_outputs() = 0;
  // Compares what the latest launch left with a plain reference.
  virtual Counters check_outputs() = 0;

  virtual Counters verify() {
    poison_outputs();
    reset();
    launch();
    return check_outputs();
  }
};

// Parameters that are valid one by one, but not together. `param` is the one to point at.
class ParamError : public InputError {
 public:
  ParamError(const char* param, const std::string& message) : InputError(message), param_(param) {}
  [[nodiscard]] const char* param() const { return param_; }

 private:
  const char* param_;
};

// Stateless, so that a plan can be made without a device.
class Workload {
 public:
  virtual ~Workload() = default;

  [[nodiscard]] virtual const WorkloadSchema& schema() const = 0;
  // Given only what the suite wrote, adds the rest. Throws ParamError.
  virtual void complete(Params& params) const { schema().fill_defaults(params); }
  // Replaces every `auto`, and drops parameters that mean nothing in this case.
  virtual void resolve(Params& params, const DeviceInfo& device) const = 0;
  [[nodiscard]] virtual Needs needs(const Params& params, const DeviceInfo& device) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                                       Stream& stream) const = 0;
};

using Workloads = std::span<const Workload* const>;

// In any letter case. Throws InputError, naming the nearest.
const Workload& find_workload(Workloads workloads, std::string_view name);

// `threads`, which every workload takes on the CPU.
ParamSpec threads_param();
void resolve_threads(Params& params, const DeviceInfo& device);

}  // namespace gpubench
