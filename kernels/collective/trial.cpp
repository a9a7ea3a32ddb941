#include "kernels/collective/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/heartbeat.h"
#include "kernels/collective/communicators.h"

namespace gpubench::collective {
namespace {

class Rank {
 public:
  Rank(const Exchange& exchange, int rank, Device& device, std::shared_ptr<Stream> stream)
      : exchange_(exchange),
        rank_(rank),
        device_(device),
        stream_(std::move(stream)),
        fill_(device.load<RangeArgs>(collective_image(), "collective_fill")),
        check_(device.load<RangeArgs>(collective_image(), "collective_check")),
        wrong_(device.allocate(Memory::device, sizeof(std::uint64_t))) {
    std::vector<std::uint64_t> encodings(kLargestValue + 1);
    for (int value = 0; std::uint64_t& bits : encodings)
      store_element(exchange.dtype, value++, reinterpret_cast<std::byte*>(&bits));
    encodings_ = device.upload(*stream_, encodings);
    const bool shares = exchange.is_in_place;
    output_ = device.allocate(
        Memory::device,
        exchange.bytes(shares ? exchange.count : exchange.received()) + kGuardBytes);
    if (!shares) input_ = device.allocate(Memory::device, exchange.bytes(exchange.sent()));
    // In place, the smaller buffer is the rank's own part of the larger.
    const std::size_t own_part = shares ? exchange.bytes(rank * exchange.part()) : 0;
    sent_ =
        (shares ? output_ : input_).on(*stream_) + (exchange.op == Op::all_gather ? own_part : 0);
    output_offset_ = exchange.op == Op::reduce_scatter ? own_part : 0;
  }

  [[nodiscard]] Stream& stream() const { return *stream_; }
  RankBuffers buffers() {
    return {sent_, output_.on(*stream_) + output_offset_, stream_->native_handle()};
  }

  void restore() {
    stream_->fill(output_, kPoison);
    launch(fill_, exchange_.input_of(rank_), sent_);
  }

  void start_check() {
    stream_->fill(wrong_, 0);
    std::byte* part = output_.on(*stream_) + output_offset_;
    for (const Sums& sums : exchange_.output_of(rank_)) {
      launch(check_, sums, part);
      part += exchange_.bytes(sums.count);
    }
  }

  void finish_check() {
    if (const std::uint64_t wrong = stream_->read<std::uint64_t>(wrong_).front(); wrong != 0) {
      reject(
          fmt::format("{} of {} elements are wrong{}", wrong, exchange_.received(), first_wrong()));
    }
    std::array<std::byte, kGuardBytes> guard{};
    stream_->read(guard, {output_, output_.size() - kGuardBytes});
    if (std::ranges::count(guard, std::byte{kPoison}) != std::ssize(guard))
      reject("it wrote past the end of the buffer");
  }

 private:
  static constexpr std::size_t kGuardBytes = 256;

  void launch(Kernel<RangeArgs> kernel, const Sums& sums, std::byte* elements) {
    constexpr std::int64_t kThreads = 256;
    const std::int64_t blocks =
        std::min(ceil_div(sums.count, kThreads), std::int64_t{8} * device_.info().processors);
    stream_->launch(kernel, {.blocks = static_cast<std::uint32_t>(blocks), .threads = kThreads},
                    {sums, elements, static_cast<int>(size_of(exchange_.dtype)),
                     encodings_.on<std::uint64_t>(*stream_), wrong_.on<std::uint64_t>(*stream_)});
  }

  // Empty if it is not near the start, since the host would take long to find it.
  std::string first_wrong() {
    const std::int64_t count = std::min<std::int64_t>(exchange_.received(), 1 << 24);
    std::vector<std::byte> found(exchange_.bytes(count));
    stream_->read(found, {output_, output_offset_});
    const std::vector<Sums> parts = exchange_.output_of(rank_);
    for (std::int64_t i = 0; i < count; ++i) {
      const Number value = load_element(exchange_.dtype, &found[exchange_.bytes(i)]);
      const int right = parts[i / exchange_.part()].at(i % exchange_.part());
      if (value != right) return fmt::format("; element {} is {}, not {}", i, value, right);
    }
    return "";
  }

  [[noreturn]] void reject(const std::string& what) const {
    throw CaseFailure(Failure::wrong_result, fmt::format("wrong result: on rank {} ({}), {}", rank_,
                                                         device_.info().id, what));
  }

  const Exchange& exchange_;
  int rank_;
  Device& device_;
  std::shared_ptr<Stream> stream_;
  Kernel<RangeArgs> fill_;
  Kernel<RangeArgs> check_;
  Buffer wrong_;
  Buffer encodings_;
  Buffer input_;
  Buffer output_;
  std::byte* sent_ = nullptr;
  std::size_t output_offset_ = 0;
};

class CollectiveTrial final : public Trial {
 public:
  CollectiveTrial(const Params& params, Device& device, Stream& stream)
      : exchange_(Exchange::from(params)) {
    for (const int gpu : exchange_.gpus) {
      const bool is_own = gpu == device.info().index;
      Device& owner = is_own ? device : device.open_other(gpu);
      ranks_.emplace_back(exchange_, static_cast<int>(ranks_.size()), owner,
                          is_own ? stream.shared_from_this() : owner.make_stream());
      buffers_.push_back(ranks_.back().buffers());
      heartbeat();
    }
    communicators_ = &Communicators::of(device, stream, exchange_.gpus);
    restore();
  }

  void launch() override {
    communicators_->enqueue(exchange_, buffers_);
    ++launches_;
  }

  // The host waits for every rank, as nccl-tests does, and so all are idle when a sample starts.
  void finish_launches() override {
    for (const Rank& rank : ranks_) rank.stream().synchronize();
  }

  void poison_outputs() override { restore(); }

  Counters check_outputs() override {
    communicators_->check_health();
    // A sum in place becomes the next one's input, and soon overflows.
    if (exchange_.is_in_place && exchange_.adds() && launches_ > 1) {
      restore();
      launch();
      finish_launches();
    }
    for (Rank& rank : ranks_) rank.start_check();
    for (Rank& rank : ranks_) rank.finish_check();
    return {{"library_version", communicators_->version()}};
  }

 private:
  void restore() {
    for (Rank& rank : ranks_) rank.restore();
    for (const Rank& rank : ranks_) rank.stream().synchronize();
    launches_ = 0;
  }

  Exchange exchange_;
  std::deque<Rank> ranks_;
  std::vector<RankBuffers> buffers_;
  const Communicators* communicators_ = nullptr;
  std::int64_t launches_ = 0;  // Since the inputs were restored.
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<CollectiveTrial>(params, device, stream);
}

}  // namespace gpubench::collective
