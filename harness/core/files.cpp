#include "core/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <array>
#include <fstream>
#include <memory>
#include <new>

#include "core/descriptor.h"
#include "core/errors.h"
#include "core/replacement.h"
#include "core/text.h"
#include "core/units.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

std::string cannot(std::string_view verb, const fs::path& path, const std::string& cause) {
  return fmt::format("cannot {} '{}': {}", verb, printable(path.string()), cause);
}

void for_each_block(const fs::path& path, const std::function<void(std::string_view)>& take) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) throw InputError(cannot("read", path, errno_text()));
  std::array<char, 1U << 16U> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) throw InputError(cannot("read", path, errno_text()));
    if (count > 0) take({block.data(), static_cast<std::size_t>(count)});
  }
}

std::string hash_text(XXH128_hash_t hash) {
  return fmt::format("xxh128:{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto check_size = [&](std::size_t size) {
    if (size <= limit) return;
    throw InputError(cannot(
        "read", path, "it is over the limit of " + exact_bytes(static_cast<std::int64_t>(limit))));
  };
  std::string content;
  std::error_code not_regular;
  if (const std::size_t size = fs::file_size(path, not_regular); !not_regular) {
    check_size(size);
    content.reserve(size);
  }
  for_each_block(path, [&](std::string_view block) {
    content += block;
    check_size(content.size());
  });
  return content;
}

std::optional<std::string> read_line(const fs::path& path) {
  std::ifstream stream(path);
  std::string line;
  if (!std::getline(stream, line)) return std::nullopt;
  return line;
}

std::string content_hash(std::string_view bytes) {
  return hash_text(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string file_hash(const fs::path& path) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  for_each_block(path, [&](std::string_view block) {
    XXH3_128bits_update(state.get(), block.data(), block.size());
  });
  return hash_text(XXH3_128bits_digest(state.get()));
}

bool is_pipe_or_device(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

void check_writable(const fs::path& path) {
  if (path.empty()) throw InputError(cannot("write", path, "the path is empty"));
  std::error_code error;
  if (fs::is_directory(path, error)) throw InputError(cannot("write", path, "it is a folder"));
  const bool refused = access(path.c_str(), W_OK) != 0 && errno != ENOENT;
  if (refused) throw InputError(cannot("write", path, errno_text()));
  if (is_pipe_or_device(path)) return;
  if (const Replacement trial(path); !trial.created()) {
    const fs::path folder = trial.path().parent_path();
    std::string cause = errno_text();
    if (!folder.empty() && !fs::exists(folder, error)) {
      cause = fmt::format("the folder '{}' does not exist", printable(folder.string()));
    }
    throw InputError(cannot("write", path, cause));
  }
}

void write_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (is_pipe_or_device(path)) {
    if (!write_in_place(path, write)) throw CouldNotTell(cannot("write", path, errno_text()));
    return;
  }
  const Replacement replacement(path);
  if (!replacement.fill(write) || !replacement.commit()) {
    throw CouldNotTell(cannot("write", path, errno_text()));
  }
}

}  // namespace gpubench
