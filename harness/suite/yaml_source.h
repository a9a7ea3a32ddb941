// The text of a YAML file: places in it, and yaml-cpp's errors in words that say what to change.
#pragma once

#include <yaml-cpp/exceptions.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suite/yaml_tree.h"

namespace gpubench::yaml {

class Source {
 public:
  // Refuses control characters, which yaml-cpp would take for escapes or for the end.
  Source(const Document& document, std::string_view text);

  // Each line ends with a line feed alone.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t offset_of(const YAML::Mark& mark) const;
  [[nodiscard]] std::string_view from(const YAML::Mark& mark) const {
    return text().substr(offset_of(mark));
  }
  // An empty node with that line and column. Columns count characters.
  [[nodiscard]] Node node_at(std::size_t offset) const;

  [[noreturn]] void refuse(std::size_t offset, std::string_view problem) const;
  // `understood` is the offset of the last node that the parser reported, and `opened_on` is the
  // line of the list or mapping that it was in.
  [[noreturn]] void refuse(const YAML::Exception& error, std::size_t understood, int opened_on,
                           std::span<const std::string_view> anchors) const;

 private:
  const Document& document_;
  std::string text_;
  std::vector<std::size_t> line_starts_{0};
  std::vector<std::size_t> continuations_;  // The bytes of UTF-8 that start no character.
};

}  // namespace gpubench::yaml
