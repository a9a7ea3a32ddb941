#include "kernels/gemm/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"
#include "core/heartbeat.h"
#include "core/large_vector.h"
#include "device/arithmetic_units.h"
#include "kernels/common/cpu_arithmetic.h"
#include "kernels/common/param_specs.h"
#include "kernels/gemm/args.h"
#include "kernels/gemm/engine.h"

namespace gpubench::gemm {
namespace {

// One of the matrices, as many times as launches rotate through.
class Copies {
 public:
  Copies(Device& device, double bytes, std::size_t count)
      : step_(round_up<std::size_t>(static_cast<std::size_t>(bytes), 256)),
        buffer_(device.allocate(Memory::device, step_ * count)) {}

  [[nodiscard]] std::size_t step() const { return step_; }
  BufferOffset at(std::size_t copy) { return {buffer_, copy * step_}; }
  std::byte* on(Stream& stream, std::size_t copy) { return buffer_.on(stream) + (copy * step_); }
  void poison(Stream& stream) { stream.fill(buffer_, kPoison); }

  void write(Stream& stream, std::span<const std::byte> values) {
    stream.write(buffer_, values);
    for (std::size_t done = step_; done < buffer_.size(); done *= 2)
      stream.copy({buffer_, done}, buffer_, std::min(done, buffer_.size() - done));
  }

 private:
  std::size_t step_;
  Buffer buffer_;
};

// For a soak. A GPU compares its results itself, since reading each would leave it idle.
class ResultWatch {
 public:
  ResultWatch(Device& device, Stream& stream, const std::vector<std::byte>& right)
      : stream_(stream),
        blocks_(static_cast<std::uint32_t>(
            std::min<std::size_t>(ceil_div<std::size_t>(right.size(), std::size_t{16} * kThreads),
                                  std::size_t{8} * device.info().processors))),
        right_(device.upload(stream, right)),
        differences_(device.upload(stream, std::vector<std::uint64_t>(1))) {
    if (!device.info().runs_simt) return;
    kernel_ = device.load<CompareArgs>(gemm_image(), "gemm_compare");
    compare(right_.on(stream));  // Its first launch may wait for the device.
  }

  void compare(const std::byte* found) {
    auto* const differences = differences_.on<std::uint64_t>(stream_);
    if (kernel_.handle == nullptr) {
      *differences += std::memcmp(found, right_.on(stream_), right_.size()) != 0 ? 1 : 0;
      return;
    }
    stream_.launch(
        kernel_, {.blocks = blocks_, .threads = kThreads},
        {found, right_.on(stream_), static_cast<std::int64_t>(right_.size() / 16), differences});
  }

  void check() {
    if (stream_.read<std::uint64_t>(differences_).front() == 0) return;
    throw CaseFailure(Failure::wrong_result,
                      "wrong result: a product differs from an earlier one of the same inputs");
  }

 private:
  static constexpr std::uint32_t kThreads = 256;

  Stream& stream_;
  std::uint32_t blocks_;
  Buffer right_;
  Buffer differences_;
  Kernel<CompareArgs> kernel_;
};

std::unique_ptr<Engine> make_engine(const Setting& setting) {
  const auto impl = setting.params.choice<Impl>("impl");
  if (impl == Impl::onednn) return make_onednn_engine(setting);
  if (impl != Impl::builtin) return make_lt_engine(setting);
  return setting.device.info().runs_simt ? make_simt_engine(setting) : make_cpu_engine(setting);
}

class GemmTrial final : public Trial {
 public:
  GemmTrial(const Params& params, Device& device, Stream& stream)
      : problem_(Problem::from(params)),
        device_(device),
        stream_(stream),
        threads_(threads_of(params)),
        is_ours_(params.is("impl", "builtin")),
        copies_(static_cast<std::size_t>(problem_.copies_for(params.real("rotate")))),
        a_(device, problem_.bytes_of(problem_.a), copies_),
        b_(device, problem_.bytes_of(problem_.b), copies_),
        c_(device, problem_.bytes_of_c(), copies_),
        d_(device, problem_.bytes_of_d() + kGuardBytes, copies_),
        engine_(make_engine({params, problem_, device, stream})),
        reference_(problem_, make_inputs(problem_, params.choice<Pattern>("pattern")),
                   engine_->leeway()),
        found_(large_vector<std::byte>(
            d_.step() * std::clamp<std::size_t>(kReadAtOnce / d_.step(), 1, copies_))) {
    upload(reference_.inputs());
    d_.poison(stream);
  }

  void reset() override {
    if (watch_) poison_outputs();
  }

  void launch() override {
    latest_ = launches_++ % copies_;
    std::byte* const d = d_.on(stream_, latest_);
    engine_->multiply({a_.on(stream_, latest_), b_.on(stream_, latest_),
                       problem_.beta == 0 ? d : c_.on(stream_, latest_), d});
  }

  void end_sample() override {
    if (watch_) watch_->compare(d_.on(stream_, latest_));
  }

  void poison_outputs() override {
    d_.poison(stream_);
    launches_ = 0;
  }

  Counters check_outputs() override {
    if (watch_) {
      watch_->check();
      return {};
    }
    const std::size_t written = std::clamp<std::size_t>(launches_, 1, copies_);
    for (std::size_t first = 0; first < written; first += found_.size() / d_.step()) {
      const auto some =
          std::span(found_).first(std::min(found_.size(), (written - first) * d_.step()));
      stream_.read(some, d_.at(first));
      for (std::size_t at = 0; at < some.size(); at += d_.step())
        check_copy(some.subspan(at, d_.step()));
      heartbeat();
    }
    Counters counters = engine_->counters();
    counters["unseen_error"] = unseen_error_;
    const DeviceInfo& info = device_.info();
    if (const std::optional<double> peak = peak_flop_per_s(info, problem_.dtype))
      counters["peak_flop_per_cycle"] = *peak / info.rated_clock_hz;
    return counters;
  }

  // Rounding would hide a small mistake, a large C the whole product, and equal values a wrong
  // index. So it first runs on other inputs.
  Counters verify() override {
    if (!std::exchange(is_proven_, true)) {
      const Pattern own = reference_.inputs().pattern;
      try_on(Pattern::sparse_signs);
      if (problem_.beta != 0) try_on(Pattern::only_c);
      if (own == Pattern::zeros || own == Pattern::constant) try_on(Pattern::normal);
      upload(reference_.inputs());
    }
    return Trial::verify();
  }

  void compare_every_sample() override { watch_.emplace(device_, stream_, passed_); }

  [[nodiscard]] std::vector<Params> alternatives() const override {
    return engine_->alternatives();
  }
  void choose(const Params& alternative) override {
    engine_->choose(alternative);
    passed_.clear();
  }

  std::optional<double> measure_peak_flop_per_s() override {
    // A library may use instructions that our measurement does not.
    const Dtype dtype = problem_.dtype;
    const bool is_known =
        is_ours_ ? problem_.sum_dtype() == Dtype::fp32
                 : dtype == Dtype::fp32 || (dtype == Dtype::bf16 && !has_matrix_unit());
    if (device_.info().runs_simt || !is_known) return std::nullopt;
    return measure_multiply_adds(dtype, threads_);
  }

 private:
  static constexpr double kGuardBytes = 256;
  static constexpr std::size_t kReadAtOnce = 4U << 20U;

  void upload(const Inputs& inputs) {
    a_.write(stream_, inputs.a);
    b_.write(stream_, inputs.b);
    c_.write(stream_, inputs.c);
    stream_.synchronize();
  }

  void try_on(Pattern pattern) {
    const Reference other(problem_, make_inputs(problem_, pattern), engine_->leeway());
    upload(other.inputs());
    poison_outputs();
    launch();
    const auto found = std::span(found_).first(d_.step());
    stream_.read(found, d_.at(latest_));
    other.check(found);
  }

  void check_copy(std::span<const std::byte> found) {
    if (!passed_.empty() && std::memcmp(found.data(), passed_.data(), found.size()) == 0) return;
    unseen_error_ = reference_.check(found);
    if (!passed_.empty() && engine_->is_repeatable()) reject_change(found);
    passed_.assign(found.begin(), found.end());
  }

  [[noreturn]] void reject_change(std::span<const std::byte> found) const {
    const auto index = static_cast<std::int64_t>(
        (std::ranges::mismatch(found, passed_).in1 - found.begin()) / size_of(problem_.out_dtype));
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: D[{}, {}] is {:.9g}, and was {:.9g} after an "
                                  "earlier launch on the same inputs",
                                  index % problem_.ldc, index / problem_.ldc % problem_.n,
                                  Elements(problem_.out_dtype, found)[index],
                                  Elements(problem_.out_dtype, passed_)[index]));
  }

  Problem problem_;
  Device& device_;
  Stream& stream_;
  int threads_;
  bool is_ours_;
  std::size_t copies_;
  Copies a_;
  Copies b_;
  Copies c_;
  Copies d_;
  std::size_t launches_ = 0;  // Since D was poisoned.
  std::size_t latest_ = 0;
  std::unique_ptr<Engine> engine_;
  Reference reference_;
  std::vector<std::byte> found_;
  std::vector<std::byte> passed_;  // The latest D that did.
  double unseen_error_ = 0;
  bool is_proven_ = false;
  std::optional<ResultWatch> watch_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<GemmTrial>(params, device, stream);
}

}  // namespace gpubench::gemm
