#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/files.h"
#include "device/arithmetic_units.h"
#include "kernels/builtin.h"
#include "kernels/user_kernel/build.h"
#include "kernels/user_kernel/compilation.h"
#include "kernels/user_kernel/identity.h"
#include "kernels/user_kernel/operand.h"
#include "kernels/user_kernel/toolchain.h"
#include "kernels/user_kernel/trial.h"
#include "kernels/user_kernel/variable_use.h"
#include "model/case.h"
#include "workload/case_hashes.h"

namespace gpubench::user_kernel {
namespace {

ParamSpec dtype_param() {
  return {.name = "dtype",
          .type = ParamType::dtype,
          .fallback = "fp32",
          .help =
              "The macro DTYPE, and the type of arguments that say so. Every other parameter is "
              "the suite's own",
          .choices = {kEnumNames<Dtype>.begin(), kEnumNames<Dtype>.end()}};
}

WorkloadSchema bare_schema() {
  return {.name = kUsersWorkload,
          .summary = "Your own kernel, from source or compiled, or a function in C or Python",
          // Reports understand a user's variables by these names.
          .unlisted_params = {{.name = "bytes", .role = ParamRole::size},
                              {.name = "load_factor", .role = ParamRole::capacity},
                              {.name = "sets", .role = ParamRole::capacity},
                              {.name = "threads", .role = ParamRole::threads},
                              {.name = "impl", .role = ParamRole::implementation},
                              {.name = "engine", .role = ParamRole::implementation},
                              {.name = "dtype", .role = ParamRole::dtype}},
          .resource_counters = {{"registers"},
                                {"shared_bytes"},
                                {"local_bytes"},
                                {"spill_store_bytes"},
                                {"spill_load_bytes"},
                                {"spilled_registers"},
                                {.name = "occupancy", .is_share = true},
                                {"from_ptx"}},
          .takes_recipe = true};
}

// Empty if the device has all that the launches use.
std::string_view missing_feature(const KernelRecipe& recipe, const Routine& routine,
                                 const DeviceInfo& device) {
  constexpr int kHopper = 90;
  const bool has_clusters = device.vendor == Vendor::nvidia && sm_number(device.arch) >= kHopper;
  const auto is_map = [](const Parameter* each) { return each->kind == ParameterKind::tensor_map; };
  if (!has_clusters && std::ranges::any_of(recipe.all_parameters(), is_map))
    return "a tensor map needs NVIDIA's compute capability 9.0";
  for (const Launch& launch : routine.launches) {
    if (!has_clusters && !launch.cluster.empty())
      return "clusters need NVIDIA's compute capability 9.0";
    if (launch.cooperative && !device.has_grid_barrier)
      return "the driver must offer cooperative launches";
  }
  return "";
}

std::optional<Note> obstacle_for(const KernelRecipe& recipe, const Routine& routine,
                                 const CodeFiles& code, const DeviceInfo& device) {
  const auto because = [&](const std::string& need) {
    return Note{"unsupported", fmt::format("{}, and this is {}", need, device.id)};
  };
  const Toolchain* const own = find_toolchain(device);
  if (!code.obstacle.empty()) return Note{Failure::declined, code.obstacle};
  if (routine.is_function()) {
    if (own == nullptr && device.runs_simt) {
      return because(fmt::format("{} needs CUDA, HIP or the CPU",
                                 routine.kind == CodeKind::python ? "Python" : "a library"));
    }
  } else if (own == nullptr) {
    return because("a kernel needs a CUDA or HIP device (on the CPU, use 'library' or 'python')");
  } else if (routine.kind == CodeKind::image && !own->is_image(code.content)) {
    return because(
        fmt::format("the image is for {}", find_toolchain_of_image(code.content)->backend));
  } else if (routine.kind == CodeKind::source && !can_choose(routine.compiler, device)) {
    return because(fmt::format("{} compiles for other GPUs", name_of(routine.compiler)));
  } else if (const std::string_view need = missing_feature(recipe, routine, device);
             !need.empty()) {
    return because(std::string(need));
  }
  return std::nullopt;
}

// The share of peak is of whichever ceiling the declared work meets first.
void choose_peak(Work& work, const std::vector<Slot>& slots, const DeviceInfo& device) {
  const auto first_real = std::ranges::find_if(
      slots, [](const Slot& slot) { return slot.is_buffer() && is_floating(slot.type); });
  const std::optional<double> flops =
      first_real != slots.end() ? peak_flop_per_s(device, first_real->type) : std::nullopt;
  const double memory_time =
      device.peak_bytes_per_s ? work.counted_bytes() / *device.peak_bytes_per_s : 0;
  if (flops && device.peak_bytes_per_s)
    work.ridge_flop_per_byte = *flops / *device.peak_bytes_per_s;
  if (flops && work.flop_count / *flops > memory_time) {
    work.peak_flop_per_s = flops;
  } else if (memory_time > 0) {
    work.peak_bytes_per_s = device.peak_bytes_per_s;
  }
}

CodeFiles read_runnable(const KernelRecipe& recipe, const Routine& routine) {
  CodeFiles code = read_code(recipe, routine);
  if (routine.kind == CodeKind::image && find_toolchain_of_image(code.content) == nullptr) {
    throw InputError(fmt::format(
        "'{}' is not PTX, a cubin, a fatbin or a code object; a .cu file is a 'source', "
        "and a shared object is a 'library'",
        printable(routine.path)));
  }
  return code;
}

// The code as one case sees it, with the headers that its options and values bring in.
struct CaseCode {
  std::string hash;
  std::vector<std::string> unused;
};

class Defined final : public Workload {
 public:
  explicit Defined(const KernelRecipe& recipe)
      : definition_{recipe, read_runnable(recipe, recipe.routine),
                    recipe.reference ? read_runnable(recipe, *recipe.reference) : CodeFiles{}},
        schema_(bare_schema()),
        is_own_reference_(recipe.is_own_reference()) {
    check_independent(definition_.reference_code.linked, definition_.code.linked);
    if (recipe.reference && recipe.reference->entries() == recipe.routine.entries() &&
        !is_own_reference_)
      shared_part_ = find_shared_part(definition_.reference_code.linked, definition_.code.linked);
    for (const std::string& name : definition_.recipe.variables) {
      schema_.params.push_back(
          name == "dtype" ? dtype_param()
                          : ParamSpec{.name = name, .type = ParamType::variable, .may_tune = true});
    }
  }
  Defined(const Defined&) = delete;
  Defined& operator=(const Defined&) = delete;

  [[nodiscard]] const WorkloadSchema& schema() const override { return schema_; }
  [[nodiscard]] std::string code_hash(const Params& params) const override {
    return code_for(hints_for(params)).hash;
  }
  [[nodiscard]] std::vector<std::string> code_paths() const override {
    std::vector<std::string> paths{definition_.recipe.routine.path};
    for (const LinkedFile& file : definition_.code.linked) paths.push_back(file.path);
    paths.insert(paths.end(), definition_.code.modules.begin(), definition_.code.modules.end());
    return paths;
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    const KernelRecipe& recipe = definition_.recipe;
    const std::vector<Slot> slots = lay_out(recipe, params, device);
    const std::string hash = files_.hash_of(slots);
    if (!hash.empty()) params.set(kDataHash, hash);
    params.set(kProblemHash, problem_hash(recipe, slots, params, device, files_));
    params.set(kCheckHash, check_hash(recipe, definition_.reference_code, slots, files_));
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const KernelRecipe& recipe = definition_.recipe;
    Needs needs{.obstacle = obstacle_for(recipe, recipe.routine, definition_.code, device),
                .warnings = warnings(code_for(hints_for(params)))};
    if (recipe.reference && !needs.obstacle) {
      needs.obstacle = obstacle_for(recipe, *recipe.reference, definition_.reference_code, device);
    }
    for (const Launch& launch : recipe.routine.launches) {
      if (!needs.obstacle) shape_of(launch, params, device);
    }
    for (const Parameter* parameter : recipe.all_parameters()) box_of(*parameter, params, device);
    const std::vector<Slot> slots = lay_out(recipe, params, device);
    add_buffers(needs, slots, recipe.routine.is_function() && device.is_gpu);
    const auto amount = [&](const std::optional<Formula>& formula) {
      const Number value = formula ? formula->evaluate(params, device, Division::real) : 0;
      if (formula && (value < 0 || value > 1e24L)) formula->refuse("it must be from 0 to 1e24");
      return static_cast<double>(value);
    };
    needs.work = {.read_bytes = amount(recipe.read_bytes),
                  .written_bytes = amount(recipe.written_bytes),
                  .flop_count = amount(recipe.flop_count)};
    choose_peak(needs.work, slots, device);
    if (needs.work.counted_bytes() == 0 || needs.work.peak_flop_per_s) needs.footprint_bytes = 0;
    if (recipe.routine.is_function()) {
      // So that a batch of calls still fits the driver's queue.
      constexpr int kGuessedLaunches = 16;
      needs.traits.operations += kGuessedLaunches;
      needs.traits.foreign = device.is_gpu;
      needs.traits.slow_to_call = recipe.routine.kind == CodeKind::python;
    }
    needs.traits.blocks_host = recipe.blocks_host;
    needs.traits.operations += std::ssize(recipe.routine.launches) - 1 + std::ssize(recipe.globals);
    // HIP cannot capture a cooperative launch.
    needs.traits.capturable =
        !recipe.blocks_host && std::ranges::none_of(recipe.routine.launches, &Launch::cooperative);
    return needs;
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& planned, Device& device,
                                               Stream& stream) const override try {
    const Params params = variables_of(planned);
    Params now = params;
    resolve(now, device.info());
    if (now != params) throw InputError("a file of tensors changed during the run");
    std::unique_ptr<Trial> trial = make_trial(definition_, files_, params, device, stream);
    // With hints, the files were read again to be compiled.
    const Hints hints = hints_for(params);
    if (hints != Hints() && read_case_code(hints).hash != code_for(hints).hash) {
      throw InputError(fmt::format("'{}' or a file that it includes changed during the run",
                                   definition_.recipe.routine.path));
    }
    return trial;
  } catch (const InputError& error) {
    throw CaseFailure(Failure::input_changed, error.what());
  }

  void precompile(const Params& planned, const DeviceInfo& device) const override {
    const KernelRecipe& recipe = definition_.recipe;
    Params params = variables_of(planned);
    if (recipe.routine.kind == CodeKind::source)
      build_ahead(recipe, recipe.routine, definition_.code, params, device);
    params.update(recipe.first_candidate);
    if (recipe.reference && recipe.reference->kind == CodeKind::source)
      build_ahead(recipe, *recipe.reference, definition_.reference_code, params, device);
  }

 private:
  using Hints = std::pair<IncludeHints, IncludeHints>;  // The kernel's and the reference's.

  // A variant's name is no variable, or it could select other data or another reference.
  [[nodiscard]] Params variables_of(Params planned) const {
    if (schema_.find(kVariantParam) == nullptr) planned.erase(kVariantParam);
    return planned;
  }

  [[nodiscard]] Hints hints_for(const Params& params) const {
    const KernelRecipe& recipe = definition_.recipe;
    return {include_hints(recipe, recipe.routine, definition_.code, params),
            recipe.reference
                ? include_hints(recipe, *recipe.reference, definition_.reference_code, params)
                : IncludeHints()};
  }

  [[nodiscard]] CaseCode read_case_code(const Hints& hints) const {
    const KernelRecipe& recipe = definition_.recipe;
    Definition own = definition_;
    if (!hints.first.empty()) own.code = read_code(recipe, recipe.routine, hints.first);
    if (recipe.reference && !hints.second.empty())
      own.reference_code = read_code(recipe, *recipe.reference, hints.second);
    return {kernel_hash(recipe, own.code, own.reference_code), unused_variables(recipe, own.code)};
  }

  const CaseCode& code_for(const Hints& hints) const {
    const auto found = case_codes_.find(hints);
    return found != case_codes_.end()
               ? found->second
               : case_codes_.emplace(hints, read_case_code(hints)).first->second;
  }

  static void add_buffers(Needs& needs, const std::vector<Slot>& slots, bool hides_inputs) {
    double largest = 0;
    for (const Slot& slot : slots) {
      if (!slot.is_buffer()) continue;
      const auto bytes = static_cast<double>(slot.bytes());
      largest = std::max(largest, bytes);
      needs.footprint_bytes += bytes;
      needs.device_bytes += bytes + static_cast<double>(slot.pool_bytes() + (2 * kGuardBytes));
      const bool is_hidden = hides_inputs && slot.is_input() && slot.pool_bytes() == 0;
      if (is_hidden || slot.argument->role == Role::returned) needs.device_bytes += bytes;
      if (slot.slides()) needs.device_bytes += kSlideBytes;
      if (slot.argument->is_output()) needs.host_bytes += 3 * bytes;  // Two answers, and a copy.
      if (!slot.is_restored()) continue;
      needs.traits.batchable = false;
      ++needs.traits.operations;
    }
    needs.host_bytes += largest;
  }

  [[nodiscard]] std::vector<Note> warnings(const CaseCode& code) const {
    std::vector<Note> notes;
    if (!definition_.recipe.is_checked()) {
      notes.push_back(
          {kUnverifiedCode,
           "unverified: the kernel has no 'check', so this may be the time of a wrong result"});
    }
    if (is_own_reference_) {
      notes.push_back(
          {kUnverifiedCode,
           "unverified: this variant is the reference, so it is only checked against itself"});
    }
    if (shared_part_) {
      notes.push_back({"weak_check",
                       fmt::format("weak check: the reference has the same name as the code under "
                                   "test and also loads '{}', so both may be wrong alike; give it "
                                   "a copy of its own",
                                   printable(*shared_part_))});
    }
    if (!code.unused.empty()) {
      notes.push_back(
          {"unused_variable", fmt::format("nothing uses {}; only a variable in capitals, or under "
                                          "'tune', becomes a macro of a source",
                                          fmt::join(code.unused, ", "))});
    }
    return notes;
  }

  Definition definition_;
  WorkloadSchema schema_;  // Its names are the definition's.
  bool is_own_reference_;
  std::optional<std::string> shared_part_;
  mutable std::map<Hints, CaseCode> case_codes_;
  mutable TensorFiles files_;
};

// What a suite names. Only what it defines can run.
class Undefined final : public Workload {
 public:
  Undefined() { schema_.params.push_back(dtype_param()); }

  [[nodiscard]] const WorkloadSchema& schema() const override { return schema_; }
  [[nodiscard]] std::shared_ptr<const Workload> define(const KernelRecipe& recipe) const override {
    return std::make_shared<Defined>(recipe);
  }
  void resolve(Params& /*params*/, const DeviceInfo& /*device*/) const override { refuse(); }
  [[nodiscard]] Needs needs(const Params& /*params*/, const DeviceInfo& /*device*/) const override {
    refuse();
  }
  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& /*params*/, Device& /*device*/,
                                               Stream& /*stream*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw InputError("this workload needs a 'kernel'"); }

  WorkloadSchema schema_ = bare_schema();
};

}  // namespace

const Workload& workload() {
  static const Undefined kWorkload;
  return kWorkload;
}

}  // namespace gpubench::user_kernel
