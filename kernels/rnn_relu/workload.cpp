// The forward pass of a ReLU recurrence. This file has its parameters and counts its work.
//
// What is computed, and how it is checked:
//   problem, generation    The shapes and tensors, and seeded values for them
//   data_file              The same from a user's safetensors file
//   reference              The plain recurrence in doubles, and the tolerances
//   methods                Which `impl` and `products` a device can run, and what `auto` picks
//   trial                  Uploads the problem, launches an Engine (engine.h) and checks its output
//
// The engines, by `impl`. Each arranges the weights once, and then runs the forward pass.
//   CPU, stepwise          plain_cpu_engine, the shortest, and the one to read first
//   CPU, packed            packed_engine, over cpu_kernel and its inner loop, cpu_products-inl.h
//   GPU, all three         simt_engine, with simt_layouts for the weights, blocks and grids
//   cudnn, onednn          baselines/
//
// The GPU kernels, with their arguments in args.h and their shared parts in simt_parts.h. The loops
// of persistent_block are in simt_block.h, and those of persistent_grid in simt_grid.h.
//   simt_kernels.cu        The projection, stepwise and persistent_block, for every back end
//   grid_kernels.cu        persistent_grid, for CUDA and HIP
//   matrix_kernels.cu      The projection and both persistent kernels in 16 bits
//   (matrix_products.h) tensor_kernels.cu      The same in tf32, for CUDA alone
#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "device/arithmetic_units.h"
#include "kernels/builtin.h"
#include "kernels/common/data_files.h"
#include "kernels/common/param_specs.h"
#include "kernels/rnn_relu/args.h"
#include "kernels/rnn_relu/data_file.h"
#include "kernels/rnn_relu/methods.h"
#include "kernels/rnn_relu/trial.h"

namespace gpubench::rnn_relu {
namespace {

constexpr double kWidest = 1 << 24;

// A data file fixes the shapes. The suite may repeat them, but not contradict them.
void adopt_file(Params& params) {
  const bool batch_first = params.has("batch_first") && params.flag("batch_first");
  const Params& facts = facts_of_file(params, "data", to_text(batch_first), [&] {
    const DataFile file = read_data_file(params.text("data"), batch_first);
    Params all = file.params();
    all.update({{"skip_input", false}, {"data_hash", file.hash}});
    return all;
  });
  for (const auto& [name, value] : facts) {
    if (const Value* written = params.find(name);
        written != nullptr && *written != value && !params.is(name, kAuto)) {
      throw ParamError(name.c_str(), fmt::format("{} is {} here, but {} in the data file", name,
                                                 to_text(*written), to_text(value)));
    }
  }
  params.update(facts);
}

template <typename Enum>
ParamSpec method_param(std::string_view name, std::string_view help,
                       ParamRole role = ParamRole::none) {
  ParamSpec spec{.name = name,
                 .type = ParamType::choice,
                 .fallback = kAuto,
                 .help = help,
                 .choices = {kAuto},
                 .is_method = true,
                 .role = role};
  spec.choices.insert(spec.choices.end(), kEnumNames<Enum>.begin(), kEnumNames<Enum>.end());
  return spec;
}

Traits traits_of(const Method& method, const Dimensions& size) {
  const bool in_steps = method.impl == Impl::stepwise ||
                        (method.impl == Impl::cudnn &&
                         method.cudnn_algo.value_or(CudnnAlgo::standard) == CudnnAlgo::standard);
  // Not every driver can capture a cooperative launch, and cuDNN does not promise that it can be.
  return {.capturable = method.impl != Impl::persistent_grid && method.impl != Impl::cudnn,
          .operations = (method.impl == Impl::cudnn ? 2 * size.cells() : size.layers) *
                        (in_steps ? size.steps + 1 : 2),
          .on_matrix_units = method.products == Products::tensor_cores};
}

double real(std::int64_t count) { return static_cast<double>(count); }

// All the cells' matrices side by side have `hidden` rows and this many columns.
double depth_of(const Dimensions& size) {
  return (real(size.cells()) * real(size.hidden)) +
         real(size.directions *
              ((size.skip_input ? 0 : size.inputs) + ((size.layers - 1) * size.output_width())));
}

double flop_count_of(const Dimensions& size) {
  return real(size.rows()) * real(size.hidden) *
         ((2 * depth_of(size)) + (size.skip_input ? real(size.directions) : 0));
}

// The same for every implementation and dtype, so that a speed-up compares equal teams.
double worthwhile_threads(const Dimensions& size) {
  // About 50 us of a core, against 2 us to fork and join.
  constexpr double kFlopPerLaunch = 4 << 20;
  // Threads that share a step meet at a barrier after it. This is about 6 us, against its 1 us.
  constexpr double kFlopPerStep = 512 << 10;
  // Or each takes whole sequences, as many as the packed kernel multiplies at once.
  constexpr double kSequences = 8;
  const double step = 2 * real(size.state_size()) * real(size.hidden);
  return std::min(flop_count_of(size) / kFlopPerLaunch,
                  std::max(step / kFlopPerStep, real(size.batch) / kSequences));
}

constexpr Metric kSecondsPerStep{
    .key = "seconds_per_step",
    .heading = "per step",
    .unit = MetricUnit::seconds,
    .formula = [](const MetricInputs& in) {
      return in.work.steps > 0 ? std::optional(in.seconds / in.work.steps) : std::nullopt;
    }};

std::vector<ParamSpec> own_params() {
  return {
      {.name = "seq_len", .fallback = 32, .help = "Steps in each sequence", .most = kWidest},
      {.name = "batch", .fallback = 8, .help = "Sequences", .most = kWidest},
      {.name = "hidden_size", .fallback = 64, .help = "Units of state", .most = kWidest},
      {.name = "input_size",
       .fallback = kAuto,
       .help = "Inputs at each step; auto is hidden_size",
       .most = kWidest},
      {.name = "num_layers", .fallback = 1, .help = "Stacked layers", .most = 1024},
      flag_param("bidirectional", false, "Each layer also runs from the last step to the first"),
      flag_param("bias", true, "Adds b_ih and b_hh"),
      flag_param("batch_first", false, "Input and output are [batch, seq_len, ...]"),
      flag_param("has_h0", false, "The first state is given, and not zero"),
      flag_param("skip_input", false,
                 "The first layer adds its input unprojected, as in DeepBench"),
      dtype_param({"fp32", "fp16", "bf16", "tf32"},
                  "Of inputs, weights and state; sums are in fp32"),
      method_param<Impl>("impl", "One of our kernels, or a vendor's library; auto is our fastest",
                         ParamRole::implementation),
      method_param<Products>("products", "The instructions that our kernel multiplies with"),
      method_param<CudnnAlgo>("cudnn_algo",
                              "For impl cudnn; auto is the fastest that takes the shape",
                              ParamRole::algorithm),
      {.name = "data",
       .type = ParamType::file,
       .help = "A safetensors file with the shapes, inputs, weights and expected results"},
      threads_param(),
  };
}

class RnnRelu final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "rnn_relu",
        .version = 2,
        .version_of_new_defaults = 2,
        .summary = "The forward pass of a ReLU recurrence, as torch.rnn_relu computes it",
        .cache = CacheState::cold,
        .image = &rnn_relu_image(),
        .awkward_cases = R"([
            {seq_len: 1, batch: 1, hidden_size: 1, dtype: [fp32, fp16, bf16]},
            {seq_len: 3, batch: 5, hidden_size: 67, input_size: 19, dtype: [fp32, fp16, bf16],
             impl: [auto, stepwise], threads: all},
            {seq_len: 3, batch: 3, hidden_size: 33, num_layers: 2, bidirectional: true,
             batch_first: true, bias: false, has_h0: true, threads: all},
            {seq_len: 3, batch: 17, hidden_size: 41, input_size: 24, dtype: [fp32, fp16, bf16, tf32],
             has_h0: true, impl: persistent_grid},
            {seq_len: 2, batch: 3, hidden_size: [9, 24, 41], input_size: 70,
             dtype: [fp32, fp16, bf16, tf32]},
            {seq_len: 5, batch: 2, hidden_size: 129, skip_input: true, dtype: [fp32, fp16, bf16],
             threads: all},
            {seq_len: 2, batch: 2, hidden_size: 161, input_size: 8},
            {seq_len: 2, batch: 2, hidden_size: [67, 225], input_size: 8, dtype: tf32},
            {seq_len: 2, batch: 2, hidden_size: 289, input_size: 8, dtype: fp16}])",
        .params = own_params(),
        .metrics = {kSecondsPerStep, metrics::kSpeedup},
        .bound_by_arithmetic = true};
    return kSchema;
  }

  void complete(Params& params) const override {
    if (params.has("data")) adopt_file(params);
    Workload::complete(params);
    if (params.is("input_size", kAuto)) params.set("input_size", params.integer("hidden_size"));
    if (params.flag("skip_input") &&
        params.integer("input_size") != params.integer("hidden_size")) {
      throw ParamError("input_size",
                       fmt::format("skip_input needs input_size ({}) to equal hidden_size ({})",
                                   params.integer("input_size"), params.integer("hidden_size")));
    }
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    resolve_threads(params, device, worthwhile_threads(Dimensions::from(params)));
    resolve_method(params, device);
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const Dimensions size = Dimensions::from(params);
    const Method method = Method::from(params);
    const auto dtype = params.choice<Dtype>("dtype");
    const double element = real(static_cast<std::int64_t>(size_of(dtype)));
    const double rows = real(size.rows());
    const double hidden = real(size.hidden);
    const double cells = real(size.cells());
    const double depth = depth_of(size);
    const double weights = hidden * (depth + (size.bias ? 2 * cells : 0));
    const double input = rows * real(size.inputs);
    const double output = rows * real(size.output_width());
    const double states = cells * real(size.state_size());

    // With room for any kernel's padding. Only weights and states are padded to a grid's rounds.
    const double padded = real(round_up<std::int64_t>(size.hidden, 32));
    const double in_rounds =
        device.runs_simt ? real(round_up<std::int64_t>(size.hidden, 256)) : padded;
    const double held = input + (in_rounds * depth) + (2 * states) + (real(size.layers) * output);
    const double scratch =
        (((rows * padded) + (2 * real(size.batch) * in_rounds)) * real(size.directions)) +
        std::max(input, output);
    return {
        .device_bytes = (held * element) + (scratch * sizeof(float)),
        .host_bytes = 2 * held * sizeof(float),  // The reference's copy, and one in transit.
        .obstacle = obstacle_to(method, size, dtype, device),
        .work = {.read_bytes = (input + weights + (params.flag("has_h0") ? states : 0)) * element,
                 .written_bytes = (output + states) * element,
                 .flop_count = flop_count_of(size),
                 .steps = real(size.steps),
                 .peak_flop_per_s = peak_flop_per_s(device, dtype),
                 .by_vendor_library = method.is_vendors()},
        .traits = traits_of(method, size)};
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    return make_trial(params, device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const RnnRelu kWorkload;
  return kWorkload;
}

}  // namespace gpubench::rnn_relu
