// What a kind of benchmark must provide. The harness knows workloads only through this.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/device.h"
#include "model/codes.h"
#include "model/compiler_info.h"
#include "model/plan.h"
#include "model/work.h"
#include "workload/recipe.h"
#include "workload/schema.h"

namespace gpubench {

struct Needs {
  double device_bytes = 0;
  double host_bytes = 0;
  // For a figure of the device's own memory: all that a launch touches, to compare with its cache.
  double footprint_bytes = 0;
  std::vector<int> other_gpus;   // The indices of those that the case also keeps busy.
  std::optional<Note> obstacle;  // Why it cannot run here, apart from memory and dtype.
  std::vector<Note> warnings;
  Work work;
  Traits traits;
};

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
  // Timed, after a sample's last launch: makes the stream wait for other streams' part in them.
  virtual void finish_launches() {}
  // Untimed, once a sample's end is queued. It must not wait for the device.
  virtual void end_sample() {}
  virtual void poison_outputs() = 0;
  // Compares what the latest launch left with a plain reference.
  virtual Counters check_outputs() = 0;

  virtual Counters verify() {
    poison_outputs();
    reset();
    launch();
    finish_launches();
    return check_outputs();
  }

  // For a soak, after `verify`, with one launch in a sample. From now on `end_sample` compares the
  // result with that one, and `check_outputs` throws if any has differed.
  virtual void compare_every_sample() {}

  // Ways to do the same work, each as values for the parameters that `resolve` left at `auto`. The
  // first round times them, chooses the fastest, and records it for the later rounds.
  [[nodiscard]] virtual std::vector<Params> alternatives() const { return {}; }
  virtual void choose(const Params& /*alternative*/) {}

  // These are asked after timing. The clock is the one that the timed launches ran at.
  virtual std::optional<double> cycles_per_second() { return std::nullopt; }
  // The processor's own ceiling, where no table can give it.
  virtual std::optional<double> measure_peak_flop_per_s() { return std::nullopt; }
  virtual std::vector<Note> warnings() { return {}; }
  // Of the machine code, the launch and the data. Empty where the build and the parameters settle
  // them.
  virtual std::string launch_hash() { return ""; }
  [[nodiscard]] virtual std::optional<CompilerInfo> compiler() const { return std::nullopt; }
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
  // The index of the GPU that must run the case, given the one that was selected. It may settle
  // parameters that depend on the selection.
  virtual int place(Params& /*params*/, const DeviceInfo& selected) const { return selected.index; }
  // Replaces every `auto` but those of Trial::alternatives, and drops parameters that mean nothing
  // in this case. Sizes that were relative to the device are numbers from here on.
  virtual void resolve(Params& params, const DeviceInfo& device) const = 0;
  [[nodiscard]] virtual Needs needs(const Params& params, const DeviceInfo& device) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                                       Stream& stream) const = 0;

  // Cases that can load a device for --soak, the best first, as a suite would write them. Each step
  // up is at most eight times the work, and there are none past the last.
  [[nodiscard]] virtual std::vector<Params> soak_loads(const DeviceInfo& /*device*/,
                                                       int /*step*/) const {
    return {};
  }

  // Where the schema takes a recipe: the workload that runs this one. Throws InputError.
  [[nodiscard]] virtual std::shared_ptr<const Workload> define(
      const KernelRecipe& /*recipe*/) const {
    return nullptr;
  }
  // Of that workload's recipe, and the files that a case with these values runs: a variable may
  // name a header's folder. Throws InputError.
  [[nodiscard]] virtual std::string code_hash(const Params& /*params*/) const { return ""; }
  // The paths of the code under test, and of the libraries that it links.
  [[nodiscard]] virtual std::vector<std::string> code_paths() const { return {}; }
  // Compiles what `prepare` will need, without opening the device. Errors are left for `prepare`.
  virtual void precompile(const Params& /*params*/, const DeviceInfo& /*device*/) const {}
};

// In any letter case. Throws InputError, naming the nearest.
const Workload& find_workload(Workloads workloads, std::string_view name);

}  // namespace gpubench
