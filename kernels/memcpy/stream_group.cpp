#include "kernels/memcpy/stream_group.h"

#include <algorithm>

namespace gpubench::memcpy_workload {

void StreamGroup::add(Stream& stream, std::function<void()> launch) {
  const bool timed = &stream == &timed_;
  streams_.insert(timed ? streams_.end() : streams_.begin(),
                  {&stream, std::move(launch), !timed && others_are_background_ ? 2 : 1});
}

void StreamGroup::fork() {
  if (forked_ || streams_.front().stream == &timed_) return;
  const std::unique_ptr<Marker> start = timed_.mark();
  for (const Member& member : streams_) {
    if (member.stream != &timed_) member.stream->wait_for(*start);
  }
  forked_ = true;
}

void StreamGroup::join() {
  if (!forked_) return;
  for (const Member& member : streams_) {
    if (member.stream != &timed_) timed_.wait_for(*member.stream->mark());
  }
  forked_ = false;
}

void StreamGroup::launch() {
  fork();
  for (const Member& member : streams_) {
    for (int i = 0; i < member.repeats; ++i) member.launch();
  }
}

void StreamGroup::finish_launches() {
  if (!others_are_background_) join();
}

void StreamGroup::synchronize() {
  join();
  timed_.synchronize();
  for (const Member& member : streams_)
    member.stream->synchronize();  // Each reports its own faults.
}

std::vector<double> StreamGroup::time_members() {
  std::vector<std::pair<std::unique_ptr<Event>, std::unique_ptr<Event>>> events;
  events.reserve(streams_.size());
  for (const Member& member : streams_) {
    events.emplace_back(member.stream->make_event(), member.stream->make_event());
  }
  synchronize();
  fork();
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    events[i].first->record();
    for (int repeat = 0; repeat < streams_[i].repeats; ++repeat) streams_[i].launch();
    events[i].second->record();
  }
  synchronize();
  std::vector<double> seconds;
  seconds.reserve(events.size());
  for (const auto& [start, stop] : events) seconds.push_back(stop->seconds_since(*start));
  return seconds;
}

bool StreamGroup::lengthen_background(bool has_events) {
  constexpr double kMargin = 1.25;
  if (!others_are_background_ || streams_.size() == 1) return true;
  if (!has_events) return false;
  time_members();  // First launches wait for loaders.
  while (true) {
    const std::vector<double> seconds = time_members();
    bool lengthened = false;
    bool outlasts = true;
    for (std::size_t i = 0; i + 1 < streams_.size(); ++i) {
      int& repeats = streams_[i].repeats;
      outlasts = outlasts && seconds[i] >= seconds.back();
      if (seconds[i] >= kMargin * seconds.back() || repeats == kMostRepeats) continue;
      repeats = std::min(2 * repeats, kMostRepeats);
      lengthened = true;
    }
    if (!lengthened) return outlasts;
  }
}

}  // namespace gpubench::memcpy_workload
