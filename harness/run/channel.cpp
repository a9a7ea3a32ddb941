#include "run/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace gpubench {

void Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::optional<std::string> Channel::receive(int milliseconds) {
  std::optional<std::string> line = take_line();
  pollfd readable{.fd = socket_.get(), .events = POLLIN};
  while (!line && !closed_ && poll(&readable, 1, milliseconds) > 0) {
    std::array<char, 1U << 16U> block;  // NOLINT(*-member-init): filled by `read`.
    const ssize_t count = read(socket_.get(), block.data(), block.size());
    closed_ = count == 0 || (count < 0 && errno != EINTR);
    if (count > 0) pending_.append(block.data(), static_cast<std::size_t>(count));
    line = take_line();
  }
  return line;
}

std::optional<std::string> Channel::take_line() {
  const std::size_t end = pending_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

}  // namespace gpubench
