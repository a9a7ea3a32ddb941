#include "kernels/memcpy/stream_group.h"

#include <algorithm>

#include "support/support.h"

namespace gpubench::test {
namespace {

// Keeps the time at which its work would end, were every stream to run by itself.
class ModelStream final : public Stream {
 public:
  double now = 0;

  void synchronize() override {}
  void drain() noexcept override {}
  std::unique_ptr<Marker> mark() override { return std::make_unique<Moment>(*this); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<Moment>(*this); }
  void wait_for(const Marker& marker) override {
    now = std::max(now, dynamic_cast<const Moment&>(marker).time);
  }

 private:
  struct Moment final : Marker, Event {
    explicit Moment(const ModelStream& on) : stream(on), time(on.now) {}
    void wait() override {}
    void record() override { time = stream.now; }
    [[nodiscard]] double seconds_since(const Event& start) const override {
      return time - dynamic_cast<const Moment&>(start).time;
    }

    const ModelStream& stream;
    double time;
  };

  void enqueue_copy(Endpoint /*to*/, Endpoint /*from*/, std::size_t /*bytes*/) override {}
  void enqueue_fill(std::byte* /*to*/, std::uint8_t /*value*/, std::size_t /*bytes*/) override {}
};

struct TwoStreams {
  TwoStreams(bool background, double timed_seconds, double other_seconds)
      : group(timed, background) {
    group.add(timed, [this, timed_seconds] { timed.now += timed_seconds; });
    group.add(other, [this, other_seconds] { other.now += other_seconds; });
  }

  // Of three launches, behind a gate that opens at `start`.
  double sample(double start) {
    group.join();
    timed.now = std::max(timed.now, start);
    const double began = timed.now;
    for (int i = 0; i < 3; ++i) group.launch();
    group.finish_launches();
    return timed.now - began;
  }

  ModelStream timed;
  ModelStream other;
  memcpy_workload::StreamGroup group;
};

TEST(StreamGroup, TogetherTheyStartAtOnceAndEndWithTheSlowest) {
  TwoStreams two(false, 1, 5);
  EXPECT_EQ(two.sample(100), 15);
  EXPECT_EQ(two.sample(200), 15);
}

TEST(StreamGroup, BackgroundIsNotTimedAndNeverBacksUp) {
  TwoStreams two(true, 1, 5);
  EXPECT_EQ(two.sample(100), 3);
  EXPECT_EQ(two.other.now, 130);
  EXPECT_EQ(two.sample(0), 3);
  EXPECT_EQ(two.timed.now, 133);
}

TEST(StreamGroup, FastBackgroundIsRepeatedUntilItOutlastsTheTimedWork) {
  TwoStreams two(true, 5, 1);
  EXPECT_TRUE(two.group.lengthen_background(true));
  EXPECT_EQ(two.sample(1000), 15);
  EXPECT_GT(two.other.now, two.timed.now);
  EXPECT_FALSE(TwoStreams(true, 9, 1).group.lengthen_background(true));
  EXPECT_FALSE(TwoStreams(true, 1, 9).group.lengthen_background(false));
}

}  // namespace
}  // namespace gpubench::test
