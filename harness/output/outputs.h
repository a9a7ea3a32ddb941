// Where a command's answer goes: `-o FILE` any number of times, and `--format` on standard output.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

#include "output/formats.h"
#include "output/replacing.h"
#include "run/launcher.h"

namespace gpubench {

class Outputs {
 public:
  // Throws InputError for a file that cannot be written, and for a format that is not offered.
  Outputs(const std::vector<std::string>& files, std::string_view format,
          const std::vector<Format>& offered);

  // Throws InputError if one of the files is that input, or is a finished run in that folder.
  void check_not_overwriting(const std::filesystem::path& input) const;
  [[nodiscard]] bool includes(Format format) const;
  // Whether one of the files is that one, which need not exist yet.
  [[nodiscard]] bool includes(const std::filesystem::path& file) const;
  // Beside the first ordinary file; empty if there is none.
  [[nodiscard]] std::filesystem::path journal_path() const;

  // Writes all that it can, files first, and then throws CouldNotTell if anything failed.
  template <typename Subject>
  void write(const Formats<Subject>& formats, const std::type_identity_t<Subject>& subject,
             Source source = Source::stored) const {
    write_each(source, [&](std::ostream& out, Format format, const Painter& paint) {
      formats.write(out, format, paint, subject);
    });
  }

 private:
  void write_each(Source source,
                  const std::function<void(std::ostream&, Format, const Painter&)>& render) const;

  std::vector<std::pair<std::filesystem::path, Format>> files_;
  Format format_;
};

// The files need not exist yet.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

// For `-o 'out/{host}-{rank}.json'`: fills in {host}, {rank}, {shard} and {date}, and then makes
// the file's folder. Throws InputError for another name in braces, and for a path that several
// ranks might write.
std::string name_output(const std::string& pattern, const std::optional<Rank>& rank,
                        const std::optional<Shard>& shard);

}  // namespace gpubench
