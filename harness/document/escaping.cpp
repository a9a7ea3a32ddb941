#include "document/escaping.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/environment.h"
#include "core/text.h"

namespace gpubench {
namespace {

constexpr std::size_t kLongestMarkdownText = 1000;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::size_t longest_run(std::string_view text, std::string_view of) {
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const char c : text) {
    run = is_among(c, of) ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

// As in "1.5", "GB/s" and "warm-up", but not "www.a.org" or "GH-12".
bool joins_plainly(char before, char c, char after) {
  if (c == '.') return is_digit(before) && is_digit(after);
  return is_among(c, "-/+'") && (is_letter(before) || is_digit(before)) && is_letter(after);
}

// "[1][2]", which can be no link, since nothing can define one.
bool is_footnote_mark(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') &&
         word.find_first_not_of("[]0123456789") == std::string_view::npos;
}

bool is_plain_word(std::string_view word, bool starts_line) {
  if (word == "->" || is_footnote_mark(word)) return true;
  const std::size_t digits = word.find_first_not_of("0123456789");
  if (starts_line && digits == word.size() - 1 && is_among(word.back(), ".)")) return false;
  if (constexpr std::size_t kCommitHash = 7;
      longest_run(word, "0123456789abcdefABCDEF") >= kCommitHash) {
    return false;
  }
  while (!word.empty() && is_among(word.front(), "('+-")) word.remove_prefix(1);
  while (!word.empty() && is_among(word.back(), "%'),.;:")) word.remove_suffix(1);
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (is_letter(word[i]) || is_digit(word[i])) continue;
    if (i == 0 || i + 1 == word.size() || !joins_plainly(word[i - 1], word[i], word[i + 1])) {
      return false;
    }
  }
  return !word.empty();
}

std::string markdown_code(std::string_view text) {
  const std::string shown = clipped(text, kLongestMarkdownText);
  if (shown.empty()) return "";
  const std::string fence(longest_run(shown, "`") + 1, '`');
  // A reader takes one space from each end.
  const char* pad = is_among(shown.front(), "` ") || is_among(shown.back(), "` ") ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, pad, shown);
}

std::string markdown_text(std::string_view text) {
  std::string markdown;
  for (const std::string& word : split(clipped(text, kLongestMarkdownText), ' ')) {
    if (word.empty()) continue;
    const bool first = markdown.empty();
    if (!first) markdown += ' ';
    if (is_plain_word(word, first)) {
      markdown += word;
    } else if (word.size() > 1 && is_among(word.back(), ",;")) {
      markdown += markdown_code(std::string_view(word).substr(0, word.size() - 1)) + word.back();
    } else {
      markdown += markdown_code(word);
    }
  }
  return markdown;
}

}  // namespace

Painter Painter::for_descriptor(int descriptor) {
  return Painter(isatty(descriptor) != 0 && !environment("NO_COLOR") &&
                 environment("TERM") != "dumb");
}

std::string Painter::operator()(std::string_view text, Tone tone) const {
  constexpr std::array kCodes{"", "\x1b[1m", "\x1b[2m", "\x1b[32m", "\x1b[33m", "\x1b[1;31m"};
  if (!colour_ || tone == Tone::plain || text.empty()) return legible(text);
  return kCodes.at(static_cast<std::size_t>(tone)) + legible(text) + "\x1b[0m";
}

std::string clipped(std::string_view text, std::size_t limit) {
  std::string whole = legible(text);
  if (whole.size() <= limit) return whole;
  while (limit > 0 && is_utf8_continuation(whole[limit])) --limit;
  return whole.substr(0, limit) + "...";
}

std::string escape_xml(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : legible(text)) {
    if (const std::size_t place = kSpecial.find(c); place != std::string_view::npos) {
      escaped += kEntities.at(place);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string escape_markdown(std::string_view text, MarkdownAs as) {
  if (as == MarkdownAs::prose) return markdown_text(text);
  if (as == MarkdownAs::code) return markdown_code(text);
  const std::string fence(std::max<std::size_t>(longest_run(text, "`") + 1, 3), '`');
  return fmt::format("{0}sh\n{1}\n{0}\n", fence, legible(text));
}

}  // namespace gpubench
