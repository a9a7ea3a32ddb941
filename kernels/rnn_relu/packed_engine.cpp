// Packs the weights for the CPU's kernel, and shares the work between threads.
#include <algorithm>

#include "core/heartbeat.h"
#include "kernels/rnn_relu/cpu_kernel.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn_relu {
namespace {

// The least that a core's own cache is taken to hold.
constexpr std::int64_t kOwnCacheBytes = std::int64_t{512} << 10U;

std::vector<float> pack(const std::vector<float>& matrix, std::int64_t units, bool paired) {
  const std::int64_t depth = std::ssize(matrix) / units;
  const std::int64_t per_word = paired ? 2 : 1;
  const std::int64_t words = lines_for(depth, paired) * kLineWords;
  std::vector<float> packed(round_up(units, kPanel) * words * per_word);
  for (std::int64_t unit = 0; unit < units; ++unit) {
    const std::int64_t first = ((unit / kPanel * words * kPanel) + (unit % kPanel)) * per_word;
    for (std::int64_t k = 0; k < depth; ++k) {
      const std::int64_t within = paired ? k % 2 : 0;
      packed[first + ((k - within) * kPanel) + within] = matrix[(unit * depth) + k];
    }
    heartbeat();
  }
  return packed;
}

// Starting a thread, joining it and sharing the output's lines with it take a few microseconds, so
// each needs about five of work. A smaller problem would be slower on more threads.
int team_size(const Setting& setting) {
  const double least_products = setting.method.products == Products::bf16_dot ? 0x1p20 : 0x1p19;
  double weights = 0;
  for (const CellWeights& cell : setting.problem.cells)
    weights += static_cast<double>(cell.input.size() + cell.recurrent.size());
  const double products = weights * static_cast<double>(setting.problem.size.rows());
  return static_cast<int>(std::clamp<double>(products / least_products, 1, setting.method.threads));
}

class PackedEngine final : public Engine {
 public:
  explicit PackedEngine(const Setting& setting)
      : threads_(team_size(setting)),
        paired_(setting.method.products == Products::bf16_dot),
        queues_(threads_) {
    const Dimensions& size = setting.problem.size;
    for (std::int64_t index = 0; index < size.cells(); ++index) add_cell(setting, index);

    // Threads that take whole sequences never wait for each other, but each reads all the weights.
    // That pays while those stay in its own cache, or while each has many sequences to use them
    // for.
    const auto element = static_cast<std::int64_t>(size_of(setting.tensors.dtype));
    const bool small = size.hidden * size.hidden * element <= kOwnCacheBytes;
    constexpr std::int64_t kManySequences = 32;
    apart_ = small || size.batch >= kManySequences * threads_;
    // Few rows keep the projections in cache, and many spare large weights from being read again.
    const bool all_small =
        small &&
        size.hidden * std::max(size.inputs, size.output_width()) * element <= kOwnCacheBytes;
    const std::int64_t rows_at_once = all_small ? 32 : 128;
    const auto teams =
        static_cast<std::size_t>(apart_ ? std::min<std::int64_t>(threads_, size.batch) : 1);
    for (std::size_t team = 0; team < teams; ++team) {
      const auto [first, last] = TeamMember{.rank = team, .size = teams}.share(size.batch);
      add_share(setting, static_cast<std::int64_t>(first), static_cast<std::int64_t>(last - first),
                rows_at_once);
    }
  }

  void forward() override {
    run_team(threads_used(), [&](TeamMember member) {
      const CpuShare& share = shares_[apart_ ? member.rank : 0];
      for (const CpuCell& cell : cells_) {
        run_cell(cell, share, apart_ ? TeamMember{.rank = 0, .size = 1} : member);
      }
    });
  }

  [[nodiscard]] Counters counters() const override { return {{"threads_used", threads_used()}}; }

 private:
  [[nodiscard]] int threads_used() const {
    return apart_ ? static_cast<int>(shares_.size()) : threads_;
  }

  template <typename T = std::byte>
  T* keep(const Setting& setting, Buffer buffer) {
    return buffers_.emplace_back(std::move(buffer)).on<T>(setting.stream);
  }

  void add_cell(const Setting& setting, std::int64_t index) {
    const Dimensions& size = setting.problem.size;
    const Tensors& tensors = setting.tensors;
    const CellWeights& cell = setting.problem.cells[index];
    const std::int64_t layer = index / size.directions;
    std::vector<float> bias = cell.summed_bias();
    bias.resize(round_up(size.hidden, kPanel));
    const auto packed = [&](const std::vector<float>& matrix) {
      return matrix.empty() ? nullptr
                            : keep(setting, setting.upload(pack(matrix, size.hidden, paired_)));
    };
    cells_.push_back({.size = size,
                      .dtype = tensors.dtype,
                      .paired = paired_,
                      .direction = index % size.directions,
                      .input_width = size.input_width(layer),
                      .input = tensors.input_of(layer),
                      .input_weights = packed(cell.input),
                      .recurrent_weights = packed(cell.recurrent),
                      .bias = keep<float>(setting, setting.device.upload(setting.stream, bias)),
                      .h0 = tensors.advance(tensors.h0, index * size.state_size()),
                      .output = tensors.layers[layer],
                      .h_n = tensors.advance(tensors.h_n, index * size.state_size())});
  }

  void add_share(const Setting& setting, std::int64_t first, std::int64_t sequences,
                 std::int64_t rows_at_once) {
    const Dimensions& size = setting.problem.size;
    const auto words = [&](std::int64_t count) {
      return keep<float>(setting, setting.zeros(count * sizeof(float)));
    };
    const std::int64_t turns = std::min(size.steps, ceil_div(rows_at_once, sequences));
    const std::int64_t rows = round_up(turns * sequences, kBandRows);
    const std::int64_t units = round_up(size.hidden, kPanel);
    const std::int64_t widest = std::max(size.inputs, size.output_width());
    shares_.push_back({.first_sequence = first,
                       .sequences = sequences,
                       .turns_at_once = turns,
                       .padded_rows = rows,
                       .inputs = words(rows * lines_for(widest, paired_) * kLineWords),
                       .projected = words(rows * units),
                       .states = words(2 * round_up(sequences, kBandRows) *
                                       lines_for(units, paired_) * kLineWords),
                       .queues = queues_.data()});
  }

  int threads_;
  bool paired_;
  std::vector<WorkQueue> queues_;
  bool apart_ = false;  // Each thread has a share to itself; otherwise all work on one.
  std::vector<Buffer> buffers_;
  std::vector<CpuCell> cells_;
  std::vector<CpuShare> shares_;
};

}  // namespace

std::unique_ptr<Engine> make_packed_engine(const Setting& setting) {
  return std::make_unique<PackedEngine>(setting);
}

}  // namespace gpubench::rnn_relu
