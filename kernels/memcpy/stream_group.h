// Runs work on several streams at once, under a timer that watches only one of them.
//
// The others start when the timed stream reaches a sample's first launch. Either it then waits for
// them all, or they are background: they repeat their work so as to outlast it, and it waits for
// them only once the sample has ended.
#pragma once

#include <functional>
#include <vector>

#include "device/device.h"

namespace gpubench::memcpy_workload {

class StreamGroup {
 public:
  static constexpr int kMostRepeats = 8;

  StreamGroup(Stream& timed, bool others_are_background)
      : timed_(timed), others_are_background_(others_are_background) {}

  // On the timed stream, or on one that lasts as long as this.
  void add(Stream& stream, std::function<void()> launch);

  // As a Trial's.
  void launch();
  void finish_launches();
  // Makes the timed stream wait for the others, which the next launch starts afresh.
  void join();
  void synchronize();

  // Repeats background work until it outlasts the timed work. False if it cannot be made to, or if
  // there are no events to tell.
  bool lengthen_background(bool has_events);

 private:
  struct Member {
    Stream* stream;
    std::function<void()> launch;
    int repeats = 1;
  };

  void fork();
  // How long one launch keeps each member busy, when all run.
  std::vector<double> time_members();

  Stream& timed_;
  bool others_are_background_;
  std::vector<Member> streams_;  // The timed one is last, so that the others are running by then.
  bool forked_ = false;
};

}  // namespace gpubench::memcpy_workload
