#include "suite/encoding.h"

#include <iconv.h>

#include <cerrno>
#include <cstdint>

#include "core/errors.h"

namespace gpubench {

std::string to_utf8(std::string bytes, CutShort cut) {
  if (bytes.starts_with("\ufeff")) bytes.erase(0, 3);
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;

  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError("this system cannot read UTF-16; save the file as UTF-8");
  }
  // EINVAL is for a file that was cut short within its last character.
  const bool damaged = iconv(converter, &from, &unread, &to, &room) != 0 && errno != EINVAL;
  iconv_close(converter);
  if (damaged) throw InputError("this starts as UTF-16, but is not; save the file as UTF-8");
  if (unread > 0 && cut == CutShort::refuse) {
    throw InputError("this UTF-16 file is cut short, in the middle of a character");
  }
  text.resize(text.size() - room);
  return text;
}

}  // namespace gpubench
