// Where a command's answer goes: `-o FILE` any number of times, and `--format` on standard output.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "commands/report/replacing.h"
#include "core/enum_names.h"
#include "document/text_table.h"

namespace gpubench {

// Most commands offer those up to some last one.
enum class Format : std::uint8_t { table, json, csv, markdown, html, junit, gbench };

template <>
inline constexpr auto kEnumNames<Format> =
    names("table", "json", "csv", "markdown", "html", "junit", "gbench");

using Renderer = std::function<void(std::ostream&, Format, const Painter&)>;

class Outputs {
 public:
  // Throws InputError for a file that cannot be written, and for a format beyond `last`.
  Outputs(const std::vector<std::string>& files, std::string_view format, Format last);
  Outputs(const std::vector<std::string>& files, std::string_view format,
          const std::vector<Format>& offered);

  // Throws InputError if one of the files is that input, or is a finished run in that folder.
  void check_not_overwriting(const std::filesystem::path& input) const;
  [[nodiscard]] bool includes(Format format) const;
  // Beside the first ordinary file; empty if there is none.
  [[nodiscard]] std::filesystem::path journal_path() const;

  // Writes all that it can, files first, and then throws CouldNotTell if anything failed.
  void write(const Renderer& render, Source source = Source::stored) const;

 private:
  std::vector<std::pair<std::filesystem::path, Format>> files_;
  Format format_;
};

}  // namespace gpubench
