// Queues of work, which runs only when something waits for it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace standin {

struct Stream;
// It adds its duration to the stream's time.
using Work = std::function<void(Stream&)>;

struct Graph {
  int device;
  std::vector<Work> nodes;
};

struct Stream {
  int device;
  std::int64_t now_ns = 0;
  std::deque<Work> pending;
  std::optional<Graph> capture;
};

// Checks that the handle is that of a stream of the current device.
Stream& current_stream(Stream* handle);
void enqueue(Stream& stream, Work work);
void finish(Stream& stream);
void finish_device(int device);
void require_no_capture();

}  // namespace standin
