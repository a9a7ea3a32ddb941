// usage: onednn_rnn_loop STEPS BATCH HIDDEN fp32|bf16 SAMPLES SECONDS
// Prints the median time of oneDNN's ReLU recurrence, with nothing around it. Its weights are
// packed and its scratch memory is allocated beforehand. OMP_NUM_THREADS sets its threads.
#include <cmath>
#include <cstdio>
#include <iostream>

#include "onednn_bare.h"

namespace {

double time_recurrence(std::int64_t steps, std::int64_t batch, std::int64_t hidden,
                       dnnl::memory::data_type type, std::size_t samples, double seconds) {
  using Layout = dnnl::memory::desc;
  using Order = dnnl::memory::format_tag;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const Layout sequences({steps, batch, hidden}, type, Order::tnc);
  const Layout state({1, 1, batch, hidden}, type, Order::ldnc);
  const Layout bias({1, 1, 1, hidden}, dnnl::memory::data_type::f32, Order::ldgo);
  const dnnl::memory::dims matrix{1, 1, hidden, 1, hidden};
  const Layout any(matrix, type, Order::any);
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  const dnnl::vanilla_rnn_forward::primitive_desc description(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::eltwise_relu,
      dnnl::rnn_direction::unidirectional_left2right, sequences, state, any, any, bias, sequences,
      state, attributes);
  const dnnl::vanilla_rnn_forward recurrence(description);

  // PyTorch's initial weights, as in gpubench.
  const float bound = 1 / std::sqrt(static_cast<float>(hidden));
  const std::uniform_real_distribution<float> uniform(-bound, bound);
  const auto packed = [&](const Layout& wanted) {
    dnnl::memory from = random_tensor({matrix, type, Order::ldigo}, engine, uniform);
    dnnl::memory to = zeros(wanted, engine);
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return to;
  };
  const std::vector<std::pair<int, dnnl::memory>> tensors{
      {DNNL_ARG_SRC_LAYER, random_tensor(sequences, engine, std::normal_distribution<float>())},
      {DNNL_ARG_SRC_ITER, zeros(state, engine)},
      {DNNL_ARG_WEIGHTS_LAYER, packed(description.weights_layer_desc())},
      {DNNL_ARG_WEIGHTS_ITER, packed(description.weights_iter_desc())},
      {DNNL_ARG_BIAS, random_tensor(bias, engine, uniform)},
      {DNNL_ARG_DST_LAYER, zeros(sequences, engine)},
      {DNNL_ARG_DST_ITER, zeros(state, engine)},
      {DNNL_ARG_SCRATCHPAD, zeros(description.scratchpad_desc(), engine)}};
  // The C++ interface would build this list at every call.
  std::vector<dnnl_exec_arg_t> arguments;
  arguments.reserve(tensors.size());
  for (const auto& [kind, tensor] : tensors) arguments.push_back({kind, tensor.get()});
  return median_seconds(
      [&] {
        dnnl::error::wrap_c_api(
            dnnl_primitive_execute(recurrence.get(), stream.get(),
                                   static_cast<int>(arguments.size()), arguments.data()),
            "could not run the recurrence");
        stream.wait();
      },
      samples, seconds);
}

}  // namespace

int main(int /*count*/, char** words) try {
  std::printf("%.9g\n",
              time_recurrence(std::stoll(words[1]), std::stoll(words[2]), std::stoll(words[3]),
                              type_named(words[4]), std::stoul(words[5]), std::stod(words[6])));
} catch (const std::exception& error) {
  std::cerr << "onednn_rnn_loop: " << error.what() << '\n';
  return 1;
}
