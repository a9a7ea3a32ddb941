// Lines of text between the supervisor and a worker.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/descriptor.h"

namespace gpubench {

// Where a worker finds its end.
inline constexpr int kWorkerChannel = 3;

class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  // If the other end has gone, the next `receive` shows it.
  void send(std::string line) const;
  // Waits at most that long, or for ever if it is negative. May return early, without a line.
  std::optional<std::string> receive(int milliseconds);
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  std::optional<std::string> take_line();

  Descriptor socket_;
  std::string pending_;
  bool closed_ = false;
};

}  // namespace gpubench
