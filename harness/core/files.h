// Reading users' files, and replacing them without ever leaving half of one.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

namespace gpubench {

// Also reads pipes. Throws InputError if the file is unreadable or longer than `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit);
// The first line of a file that may not exist, such as one under /sys.
std::optional<std::string> read_line(const std::filesystem::path& path);

// "xxh128:" and the digits that `xxh128sum` prints.
std::string content_hash(std::string_view bytes);
// The same of a file, in constant memory. Throws InputError.
std::string file_hash(const std::filesystem::path& path);

bool is_pipe_or_device(const std::filesystem::path& path);
// Throws InputError unless write_atomically could be expected to succeed. Changes nothing.
void check_writable(const std::filesystem::path& path);
// Writes beside `path` and renames, so that a reader or a crash sees the old file or the new one.
// Follows links, and writes straight to pipes and devices. Throws CouldNotTell.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

}  // namespace gpubench
