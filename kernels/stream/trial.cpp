#include "kernels/stream/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "kernels/common/check_memo.h"
#include "kernels/common/cpu_loop_params.h"
#include "kernels/common/first_touch.h"
#include "kernels/common/guarded_buffer.h"
#include "kernels/common/param_specs.h"
#include "kernels/stream/cpu_kernel.h"
#include "kernels/stream/reference.h"

namespace gpubench::stream_workload {
namespace {

// A store to them is found, and a load from them spoils the result.
constexpr Guards kGuards{.before = 4096, .after = 4096};

// On a CPU, arrays that start at the same place in a page compete for the same sets of the cache.
Placement placement_of(Array array, const Params& params, const DeviceInfo& device) {
  constexpr std::size_t kStagger = 21 * kLineBytes;
  if (device.runs_simt) return {};
  return {.offset = static_cast<std::size_t>(array) * kStagger, .threads = threads_of(params)};
}

std::int64_t words_of(const Problem& problem) {
  return static_cast<std::int64_t>(problem.bytes / 16);
}

// The output of dot has room for the sums of any launch shape.
std::size_t bytes_of(Array array, const Problem& problem, const Params& params,
                     const DeviceInfo& device) {
  if (array != Array::out || problem.op != Op::dot) return problem.bytes;
  std::int64_t sums = threads_of(params);
  if (device.runs_simt) {
    for (const Params& shape :
         shapes_for(params, device, words_of(problem), unrolling_of(problem))) {
      sums = std::max(sums, shape.integer("blocks"));
    }
  }
  return static_cast<std::size_t>(sums) * size_of(problem.real());
}

std::vector<Array> arrays_of(const Problem& problem) {
  if (problem.inputs() == 1) return {Array::x, Array::out};
  return {Array::x, Array::y, Array::out};
}

// The arrays and their checks, which are the same on every device.
class StreamTrial : public Trial {
 public:
  void poison_outputs() override { out().poison(); }

  Counters check_outputs() override {
    stream_.synchronize();
    const std::size_t written = problem_.op == Op::dot ? check_sums() : check_elements();
    if (const std::optional<WrongByte> wrong = out().find_overrun(written)) {
      fail(fmt::format("memory {} the output was overwritten",
                       wrong->offset < 0 ? "before" : "after"));
    }
    return {};
  }

 protected:
  StreamTrial(const Problem& problem, const Params& params, Device& device, Stream& stream)
      : problem_(problem), stream_(stream) {
    for (const Array array : arrays_of(problem)) {
      GuardedBuffer buffer(device, stream, placement_of(array, params, device.info()),
                           bytes_of(array, problem, params, device.info()), kGuards);
      if (array != Array::out) {
        buffer.write_guards();
        buffer.write(contents_of(array));
      }
      buffers_.emplace(array, std::move(buffer));
    }
    args_ = {.out = out().on(stream),
             .x = buffers_.at(Array::x).on(stream),
             .y = buffers_.at(problem.inputs() == 2 ? Array::y : Array::x).on(stream),
             .bytes = static_cast<std::int64_t>(problem.bytes),
             .scalar = static_cast<float>(problem.scalar())};
    if (problem.op == Op::dot) expected_dot_ = expected_dot(problem);
  }

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const StreamArgs& args() const { return args_; }
  [[nodiscard]] Stream& stream() const { return stream_; }

 private:
  // How many a launch of dot leaves.
  [[nodiscard]] virtual std::size_t sum_count() const = 0;

  [[nodiscard]] Contents contents_of(Array array) const {
    return std::bind_front(generate, problem_, array);
  }

  GuardedBuffer& out() { return buffers_.at(Array::out); }

  [[noreturn]] void fail(const std::string& what) const {
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: in {} of {} {} elements, {}", name_of(problem_.op),
                                  problem_.elements(), name_of(problem_.dtype), what));
  }

  // These two return how many bytes a launch writes.
  std::size_t check_elements() {
    out().read([&](std::size_t offset, std::span<const std::byte> block) {
      memo_.check(offset, {block}, [&] { check_block(offset, block); });
    });
    return problem_.bytes;
  }

  std::size_t check_sums() {
    const std::size_t size = size_of(problem_.real());
    std::vector<std::byte> sums(sum_count() * size);
    stream_.read(sums, out().place());
    double total = 0;
    for (std::size_t at = 0; at < sums.size(); at += size) {
      total += element_at(std::span(sums).subspan(at), problem_.real());
    }
    if (total != static_cast<double>(expected_dot_)) {
      fail(fmt::format("the sum is {}, not {}", total, expected_dot_));
    }
    return sums.size();
  }

  void check_block(std::size_t offset, std::span<const std::byte> block) const {
    const std::optional<WrongByte> wrong = first_difference(contents_of(Array::out), offset, block);
    if (!wrong) return;
    const std::size_t size = size_of(problem_.dtype);
    const std::size_t at = (static_cast<std::size_t>(wrong->offset) - offset) / size * size;
    std::array<std::byte, 8> word{};
    generate(problem_, Array::out, offset + (at / word.size() * word.size()), word);
    fail(fmt::format("element {} is {}, not {}", (offset + at) / size,
                     element_at(block.subspan(at), problem_.dtype),
                     element_at(std::span(word).subspan(at % word.size()), problem_.dtype)));
  }

  Problem problem_;
  Stream& stream_;
  std::map<Array, GuardedBuffer> buffers_;
  StreamArgs args_{};
  std::int64_t expected_dot_ = 0;
  CheckMemo memo_;  // By the offset of each block.
};

std::string kernel_name(const Problem& problem) {
  if (problem.op == Op::copy) return "stream_copy";
  return fmt::format("stream_{}_{}", name_of(problem.op == Op::add ? Op::triad : problem.op),
                     name_of(problem.dtype));
}

class SimtTrial final : public StreamTrial {
 public:
  SimtTrial(const Problem& problem, const Params& params, Device& device, Stream& stream)
      : StreamTrial(problem, params, device, stream),
        kernel_(device, stream_image(), kernel_name(problem), unrolling_of(problem), params,
                words_of(problem)) {}

  void launch() override { kernel_.launch(stream(), args()); }
  [[nodiscard]] std::vector<Params> alternatives() const override { return kernel_.alternatives(); }
  void choose(const Params& shape) override { kernel_.choose(shape); }

 private:
  [[nodiscard]] std::size_t sum_count() const override { return kernel_.shape().blocks; }

  ShapedKernel<StreamArgs> kernel_;
};

class CpuTrial final : public StreamTrial {
 public:
  CpuTrial(const Problem& problem, const Params& params, Device& device, Stream& stream)
      : StreamTrial(problem, params, device, stream),
        threads_(threads_of(params)),
        nodes_(TeamNodes::for_work_on(problem.bytes)),
        queues_(threads_),
        loops_(loops_for(params)),
        loop_(loop_of(loops_.empty() ? params : loops_.front())) {}

  void launch() override {
    nodes_.run(threads_, [&](TeamMember member) {
      run_share(problem(), args(), loop_, queues_.data(), member);
    });
  }
  [[nodiscard]] std::vector<Params> alternatives() const override { return loops_; }
  void choose(const Params& loop) override { loop_ = loop_of(loop); }

 private:
  [[nodiscard]] std::size_t sum_count() const override { return threads_; }

  int threads_;
  TeamNodes nodes_;
  std::vector<WorkQueue> queues_;
  std::vector<Params> loops_;
  CpuLoop loop_;
};

}  // namespace

double allocated_bytes(const Problem& problem, const Params& params, const DeviceInfo& device) {
  double bytes = 0;
  for (const Array array : arrays_of(problem)) {
    bytes += static_cast<double>(kGuards.before + placement_of(array, params, device).offset +
                                 bytes_of(array, problem, params, device) + kGuards.after);
  }
  return bytes;
}

std::unique_ptr<Trial> make_trial(const Problem& problem, const Params& params, Device& device,
                                  Stream& stream) {
  if (device.info().runs_simt) return std::make_unique<SimtTrial>(problem, params, device, stream);
  return std::make_unique<CpuTrial>(problem, params, device, stream);
}

}  // namespace gpubench::stream_workload
