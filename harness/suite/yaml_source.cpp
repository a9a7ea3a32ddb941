#include "suite/yaml_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/legible.h"
#include "core/text.h"

namespace gpubench::yaml {

Source::Source(const Document& document, std::string_view text) : document_(document) {
  text_.reserve(text.size() + 1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    const char byte = text[i] == '\r' ? '\n' : text[i];
    if (is_utf8_continuation(byte)) continuations_.push_back(text_.size());
    text_ += byte;
    if (byte == '\n') {
      line_starts_.push_back(text_.size());
    } else if ((static_cast<unsigned char>(byte) < ' ' && byte != '\t') || byte == '\x7f') {
      refuse(text_.size() - 1, byte == '\0' ? "a NUL byte; save the file as UTF-8"
                                            : "control characters are not allowed");
    }
  }
}

std::size_t Source::offset_of(const YAML::Mark& mark) const {
  return std::min(static_cast<std::size_t>(mark.pos), text_.size());
}

Node Source::node_at(std::size_t offset) const {
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  const auto characters_before = [&](std::size_t end) {
    return end - (std::ranges::lower_bound(continuations_, end) - continuations_.begin());
  };
  return {.line = static_cast<int>(next_line - line_starts_.begin()),
          .column = static_cast<int>(characters_before(offset) -
                                     characters_before(*std::prev(next_line)) + 1)};
}

void Source::refuse(std::size_t offset, std::string_view problem) const {
  // What copying from a web page leaves behind, which the parser's own words would not reveal.
  std::string hint;
  if (text_.starts_with("```")) {
    problem = "remove the lines of ``` around the suite";
  } else if (const std::size_t space = text_.find("\u00a0"); space != std::string::npos) {
    hint = fmt::format("; line {} has a no-break space, which YAML does not take for a space",
                       node_at(space).line);
  }
  document_.refuse(node_at(offset), fmt::format("invalid YAML: {}{}", problem, hint));
}

void Source::refuse(const YAML::Exception& error, std::size_t understood, int opened_on,
                    std::span<const std::string_view> anchors) const {
  namespace said = YAML::ErrorMsg;
  // As in `bandwidth: >= 48 GB/s` and `device: *H100*`.
  constexpr std::string_view kQuoteIt = "put a value that starts with > or * in quotes";
  const std::size_t offset = offset_of(error.mark);
  const std::string_view rest = from(error.mark);
  const std::string& message = error.msg;

  if (message.starts_with(said::UNKNOWN_ANCHOR)) {
    const std::string_view name = rest.substr(1, rest.find_first_of(" \t\n,[]{}") - 1);
    if (name.find('*') != std::string_view::npos) refuse(offset, kQuoteIt);
    document_.refuse(node_at(offset),
                     anchors.empty() ? "the alias " + in_quotes(name) + " has no anchor before it"
                                     : unknown_name("anchor", name, anchors));
  }
  if (message == said::CHAR_IN_BLOCK || message == said::ALIAS_NOT_FOUND ||
      (message == said::UNKNOWN_TOKEN && rest.starts_with('>'))) {
    refuse(offset, kQuoteIt);
  }
  if (message == said::DOC_IN_SCALAR) {
    refuse(offset, fmt::format("a quotation that starts on line {} or later is not closed",
                               node_at(understood).line));
  }
  const bool in_brackets = message == said::END_OF_MAP_FLOW || message == said::END_OF_SEQ_FLOW;
  const std::size_t indent = text_.find_first_not_of(' ', line_starts_[node_at(offset).line - 1]);
  if (indent <= offset && text_[indent] == '\t' && !in_brackets) {
    refuse(indent, "indent with spaces, not tabs");
  }
  if (rest.starts_with('?')) refuse(offset, "within [ ] or { }, put a value with a ? in quotes");
  if (in_brackets) {
    refuse(offset, fmt::format("expected a comma, or the end of the brackets that open on line {}",
                               opened_on));
  }
  for (const auto& [theirs, ours] : std::to_array<std::pair<const char*, const char*>>({
           {said::END_OF_MAP, "expected a key; check the indentation"},
           {said::END_OF_SEQ, "expected '-'; check the indentation"},
           {said::MAP_VALUE, "unexpected colon; check the indentation, and the lines before"},
           {said::BLOCK_ENTRY, "unexpected '-'; check the brackets and colons before it"},
           {said::FLOW_END, "this bracket matches none before it"},
           {said::UNKNOWN_TOKEN, "put a value that starts with this character in quotes"},
       })) {
    if (message == theirs) refuse(offset, ours);
  }
  refuse(offset, legible(message));
}

}  // namespace gpubench::yaml
