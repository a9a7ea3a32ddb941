#include "kernels/rnn_relu/trial.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/rnn_relu/engine.h"
#include "kernels/rnn_relu/reference.h"

namespace gpubench::rnn {
namespace {

DataFile read_planned_file(const Params& params) {
  const std::string& path = params.text("data");
  try {
    DataFile file = read_data_file(path, params.flag("batch_first"));
    if (file.hash == params.text("data_hash")) return file;
  } catch (const InputError& error) {
    throw CaseFailure(Failure::input_changed, error.what());
  }
  throw CaseFailure(Failure::input_changed, in_quotes(path) + " changed after the run was planned");
}

class RnnTrial final : public Trial {
 public:
  RnnTrial(const Params& params, Device& device, Stream& stream)
      : dtype_(params.choice<Dtype>("dtype")), stream_(stream) {
    if (params.has("data")) file_ = read_planned_file(params);
    problem_ = file_ ? file_->problem : Problem::generate(Dimensions::from(params));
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
    engine_ = device.info().runs_simt
                  ? make_simt_engine(problem_, tensors, device, stream)
                  : make_cpu_engine(problem_, tensors, static_cast<int>(params.integer("threads")));
  }

  void launch() override { engine_->forward(); }

  void poison_outputs() override {
    for (Buffer& layer : layers_) stream_.fill(layer, kPoison);
    stream_.fill(h_n_, kPoison);
  }

  Counters check_outputs() override {
    Outputs outputs{.h_n = decode(stream_.read(h_n_), dtype_)};
    for (Buffer& layer : layers_) outputs.layers.push_back(decode(stream_.read(layer), dtype_));
    const std::vector<float>& output = outputs.layers.back();
    Counters counters{
        {"outputs", static_cast<double>(layers_.size() * output.size())},
        {"recomputed_outputs", static_cast<double>(check_steps(problem_, outputs, dtype_))}};
    if (file_) {
      double& worst = counters["max_error_from_expected"];
      for (std::size_t i = 0; i < output.size(); ++i) {
        worst = std::max<double>(worst, std::abs(output[i] - file_->expected.output[i]));
      }
    }
    return counters;
  }

  Counters verify() override {
    if (file_) check_expected(file_->problem, file_->expected);
    return Trial::verify();
  }

 private:
  Dtype dtype_;
  Stream& stream_;
  std::optional<DataFile> file_;
  Problem problem_;  // Rounded to the dtype.
  Buffer input_;
  Buffer h0_;
  Buffer h_n_;
  std::vector<Buffer> layers_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<RnnTrial>(params, device, stream);
}

}  // namespace gpubench::rnn
