#include "kernels/rnn_relu/trial.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "device/arithmetic_units.h"
#include "kernels/common/check_memo.h"
#include "kernels/common/data_files.h"
#include "kernels/rnn_relu/cpu_kernel.h"
#include "kernels/rnn_relu/engine.h"
#include "kernels/rnn_relu/reference.h"

namespace gpubench::rnn_relu {
namespace {

std::unique_ptr<Engine> make_engine(const Setting& setting) {
  const Impl impl = setting.method.impl;
  if (impl == Impl::cudnn) return make_cudnn_engine(setting);
  if (impl == Impl::onednn) return make_onednn_engine(setting);
  if (impl == Impl::packed) return make_packed_engine(setting);
  return setting.device.info().runs_simt ? make_simt_engine(setting)
                                         : make_plain_cpu_engine(setting);
}

class RnnTrial final : public Trial {
 public:
  RnnTrial(const Params& params, Device& device, Stream& stream)
      : dtype_(params.choice<Dtype>("dtype")),
        method_(Method::from(params)),
        on_cpu_(!device.info().runs_simt),
        flushes_subnormal_factors_(method_.products == Products::tensor_cores &&
                                   flushes_subnormal_factors(device.info())),
        stream_(stream) {
    if (params.has("data")) {
      const std::string& path = params.text("data");
      file_ = read_as_planned(path, params.text("data_hash"),
                              [&] { return read_data_file(path, params.flag("batch_first")); });
    }
    problem_ =
        file_ ? file_->problem : generate_problem(Dimensions::from(params), params.flag("has_h0"));
    problem_.round_to(dtype_);

    const Dimensions& size = problem_.size;
    input_ = device.upload(stream, encode(problem_.input, dtype_));
    h0_ = device.upload(stream, encode(problem_.h0, dtype_));
    h_n_ = device.allocate(Memory::device, h0_.size());
    Tensors tensors{
        .dtype = dtype_, .input = input_.on(stream), .h0 = h0_.on(stream), .h_n = h_n_.on(stream)};
    for (std::int64_t layer = 0; layer < size.layers; ++layer) {
      layers_.push_back(
          device.allocate(Memory::device, size.rows() * size.output_width() * size_of(dtype_)));
      tensors.layers.push_back(layers_.back().on(stream));
    }
    engine_ = make_engine({problem_, tensors, method_, device, stream});
    if (method_.impl == Impl::cudnn && size.layers > 1) {
      Problem inner = problem_;
      inner.cells.resize(--inner.size.layers * size.directions);
      inner_h_n_ = device.allocate(Memory::device, h0_.size());
      tensors.h_n = inner_h_n_.on(stream);
      inner_engine_ = make_engine({inner, tensors, {.impl = Impl::stepwise}, device, stream});
    }
  }

  void launch() override { engine_->forward(); }
  [[nodiscard]] std::vector<Params> alternatives() const override {
    return engine_->alternatives();
  }
  void choose(const Params& alternative) override { engine_->choose(alternative); }

  std::vector<Note> warnings() override { return engine_->warnings(); }

  std::optional<double> measure_peak_flop_per_s() override {
    // A library may use matrix units that our measurement does not.
    if (!on_cpu_ || (method_.is_vendors() && dtype_ != Dtype::fp32 && has_matrix_unit()))
      return std::nullopt;
    return measure_multiply_adds(dtype_, method_.threads);
  }

  void poison_outputs() override {
    for (Buffer& layer : layers_) stream_.fill(layer, kPoison);
    stream_.fill(h_n_, kPoison);
    engine_->poison_scratch();
  }

  Counters check_outputs() override {
    if (inner_engine_) inner_engine_->forward();
    CheckMemo::Outputs found{read_into(found_h_n_, stream_, h_n_)};
    found_layers_.resize(layers_.size());
    for (std::size_t layer = 0; layer < layers_.size(); ++layer)
      found.emplace_back(read_into(found_layers_[layer], stream_, layers_[layer]));
    memo_.check(0, found, [&] { checked_ = check_found(); });
    Counters counters = engine_->counters();
    counters.insert(checked_.begin(), checked_.end());
    return counters;
  }

  Counters verify() override {
    if (file_ && !file_is_sound_) check_expected(file_->problem, file_->expected);
    file_is_sound_ = true;
    return Trial::verify();
  }

 private:
  [[nodiscard]] Counters check_found() const {
    Outputs outputs{.h_n = decode(found_h_n_, dtype_)};
    for (const auto& layer : found_layers_) outputs.layers.push_back(decode(layer, dtype_));
    const std::vector<float>& output = outputs.layers.back();
    const Leeway leeway{.rounds_partial_sums = method_.impl == Impl::cudnn,
                        .hides_inner_layers = inner_engine_ != nullptr,
                        .flushes_subnormal_factors = flushes_subnormal_factors_};
    Counters counters{{"outputs", static_cast<double>(layers_.size() * output.size())},
                      {"recomputed_outputs",
                       static_cast<double>(check_steps(problem_, outputs, dtype_, leeway))}};
    if (file_) {
      double& worst = counters["max_error_from_expected"];
      for (std::size_t i = 0; i < output.size(); ++i) {
        worst = std::max<double>(worst, std::abs(output[i] - file_->expected.output[i]));
      }
    }
    return counters;
  }

  Dtype dtype_;
  Method method_;
  bool on_cpu_;
  bool flushes_subnormal_factors_;
  Stream& stream_;
  std::optional<DataFile> file_;
  Problem problem_;  // Rounded to the dtype.
  Buffer input_;
  Buffer h0_;
  Buffer h_n_;
  std::vector<Buffer> layers_;
  std::unique_ptr<Engine> engine_;
  // For the check, it computes the inner layers of an engine that does not give them.
  Buffer inner_h_n_;
  std::unique_ptr<Engine> inner_engine_;
  std::vector<std::byte> found_h_n_;
  std::vector<std::vector<std::byte>> found_layers_;
  CheckMemo memo_;
  Counters checked_;  // Of the outputs that last passed.
  bool file_is_sound_ = false;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<RnnTrial>(params, device, stream);
}

}  // namespace gpubench::rnn_relu
