#include <cstring>

#include "kernels/cache_lookup/engine.h"
#include "kernels/memcpy/args.h"
#include "kernels/memset/args.h"
#include "kernels/rnn_relu/args.h"
#include "kernels/rnn_relu/engine.h"
#include "kernels/stream/cpu_kernel.h"
#include "mock_gpu.h"

namespace gpubench {
namespace {

void copy_kernels(const std::string& entry, LaunchShape /*shape*/, const void* args) {
  const memcpy_workload::TogetherArgs all =
      entry.starts_with("copy_together")
          ? *static_cast<const memcpy_workload::TogetherArgs*>(args)
          : memcpy_workload::TogetherArgs{static_cast<const memcpy_workload::CopyArgs*>(args), 1};
  for (const auto& [to, from, bytes] : std::span(all.copies, all.count))
    std::memcpy(to, from, bytes);
}

void fill_kernel(const std::string& /*entry*/, LaunchShape /*shape*/, const void* args) {
  const auto& [to, bytes, value] = *static_cast<const memset_workload::FillArgs*>(args);
  std::memset(to, value, bytes);
}

MockKernels stream_kernel(const Params& params) {
  const stream_workload::Problem problem{
      .op = params.choice<stream_workload::Op>("op"),
      .dtype = params.choice<Dtype>("dtype"),
      .bytes = static_cast<std::size_t>(params.integer("bytes"))};
  return [problem](const std::string& /*entry*/, LaunchShape shape, const void* given) {
    const auto& args = *static_cast<const stream_workload::StreamArgs*>(given);
    if (problem.op == stream_workload::Op::dot)
      std::memset(args.out, 0, shape.blocks * size_of(problem.real()));
    run_share(problem, args, {}, nullptr, {.rank = 0, .size = 1});
  };
}

MockKernels cache_kernels() {
  return [engine = std::shared_ptr<cache_lookup::Engine>()](
             const std::string& entry, LaunchShape /*shape*/, const void* given) mutable {
    const auto* args = static_cast<const cache_lookup::CacheArgs*>(given);
    const auto on_cpu = [&]() -> cache_lookup::Engine& {
      if (!engine) engine = cache_lookup::make_cpu_engine(args->geometry, 1);
      return *engine;
    };
    // The CPU's engine does its own sorting, so the kernels for that are passed over.
    if (entry == "cache_fill_sets") on_cpu().populate(*args);
    if (entry == "cache_locate") on_cpu().locate(*args);
    if (entry.starts_with("cache_pool_")) on_cpu().pool(*args);
  };
}

// One layer. Its recurrence's arguments give the tensors, but for an input that was projected.
class RnnKernels {
 public:
  RnnKernels(Params params, Device& cpu) : params_(std::move(params)), cpu_(cpu) {}

  void operator()(const std::string& entry, LaunchShape /*shape*/, const void* args) {
    if (entry.find("project") != std::string::npos) {
      input_ = static_cast<const rnn_relu::ProjectArgs*>(args)->input;
    } else if (!entry.starts_with("rnn_step") ||
               static_cast<const rnn_relu::StepArgs*>(args)->turn == 0) {
      leave_outputs(
          *static_cast<const rnn_relu::LayerArgs*>(args));  // Each kernel's start with these.
    }
  }

 private:
  // Only the first launch computes them, which saves most of the program's time.
  void leave_outputs(const rnn_relu::LayerArgs& layer) {
    if (output_.empty()) compute(layer);
    std::memcpy(layer.output, output_.data(), output_.size());
    std::memcpy(layer.h_n, h_n_.data(), h_n_.size());
  }

  void compute(const rnn_relu::LayerArgs& layer) {
    const auto dtype = params_.choice<Dtype>("dtype");
    rnn_relu::Problem problem =
        generate_problem(rnn_relu::Dimensions::from(params_), params_.flag("has_h0"));
    problem.round_to(dtype);
    output_.resize(problem.size.rows() * problem.size.output_width() * size_of(dtype));
    h_n_.resize(problem.h0.size() * size_of(dtype));
    const auto bytes = [](const void* at) {
      return static_cast<std::byte*>(const_cast<void*>(at));
    };
    const rnn_relu::Tensors tensors{.dtype = dtype,
                                    .input = bytes(input_ != nullptr ? input_ : layer.input),
                                    .h0 = bytes(layer.h0),
                                    .layers = {output_.data()},
                                    .h_n = h_n_.data()};
    // On one thread, since a team would spin on into the host's time.
    const std::shared_ptr<Stream> stream = cpu_.make_stream();
    rnn_relu::make_packed_engine(
        {problem, tensors, {.impl = rnn_relu::Impl::packed}, cpu_, *stream})
        ->forward();
  }

  Params params_;
  Device& cpu_;
  const void* input_ = nullptr;
  std::vector<std::byte> output_;
  std::vector<std::byte> h_n_;
};

}  // namespace

MockKernels mock_kernels_for(const Case& item, Device& cpu) {
  if (item.workload == "memcpy") return copy_kernels;
  if (item.workload == "memset") return fill_kernel;
  if (item.workload == "stream") return stream_kernel(item.params);
  if (item.workload == "cache_lookup") return cache_kernels();
  if (item.workload == "rnn_relu" && item.params.integer("num_layers") == 1 &&
      !item.work.by_vendor_library && !item.params.has("data") && !item.params.is("dtype", "tf32"))
    return RnnKernels(item.params, cpu);
  return {};
}

}  // namespace gpubench
