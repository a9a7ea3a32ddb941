#include "core/heartbeat.h"

#include <gtest/gtest.h>

#include <thread>

namespace gpubench::test {
namespace {

TEST(Heartbeat, ReachesOnlyALivingListenerOnTheSameThread) {
  int beats = 0;
  {
    const HeartbeatListener listener(0, [&] { ++beats; });
    heartbeat();
    std::thread(heartbeat).join();
  }
  heartbeat();
  const HeartbeatListener patient(3600, [&] { ++beats; });
  heartbeat();
  EXPECT_EQ(beats, 1);
}

}  // namespace
}  // namespace gpubench::test
