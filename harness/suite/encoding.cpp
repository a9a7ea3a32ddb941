#include "suite/encoding.h"

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/errors.h"

namespace gpubench {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> convert(std::string bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(opened, &from, &unread, &to, &room) != 0) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

// Without a mark, the zeros in the first character, which is ASCII in any suite, give it away.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.substr(1, 3) == "\0\0\0"sv) return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return "UTF-16BE";
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') return "UTF-16LE";
  return nullptr;
}

}  // namespace

std::string to_utf8(const std::string& bytes) {
  const char* wide = wide_encoding(bytes);
  std::optional<std::string> text = convert(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr) text = convert(bytes, "WINDOWS-1252");
  if (!text) throw InputError("this is not text in UTF-8, UTF-16 or UTF-32, or it is cut short");
  if (constexpr std::string_view kMark = "\xef\xbb\xbf"; text->starts_with(kMark)) {
    text->erase(0, kMark.size());
  }
  return *text;
}

}  // namespace gpubench
