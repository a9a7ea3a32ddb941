#include "output/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "core/environment.h"
#include "core/legible.h"
#include "core/text.h"
#include "core/units.h"

namespace gpubench {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

std::size_t terminal_columns() {
  constexpr std::size_t kUsual = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsual;
}

// No character takes more columns than bytes, so only the cut needs care.
std::string shortened(std::string text, std::size_t columns) {
  if (text.size() <= columns) return text;
  while (columns > 0 && is_utf8_continuation(text[columns])) --columns;
  text.resize(columns);
  return text;
}

}  // namespace

Console::Console()
    : paint_(Painter::for_descriptor(STDERR_FILENO)),
      on_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

void Console::notice(const std::string& message) {
  clear_progress();
  std::cerr << "gpubench: " + paint_(message) + '\n';
}

void Console::error(const std::string& message) {
  clear_progress();
  std::cerr << "gpubench: " + paint_("error: ", Tone::bad) + paint_(message) + '\n';
}

void Console::progress(const Progress& progress) {
  const double interval = on_terminal_ ? 0.2 : 5;
  if (reported_ && since_report_.seconds() < interval) return;
  reported_ = true;
  since_report_ = {};
  std::string figures = fmt::format("{}/{}", progress.done, progress.total);
  if (progress.seconds_left) figures += ", " + format_duration(*progress.seconds_left) + " left";
  if (on_terminal_) {
    draw_bar(progress, figures);
  } else {
    notice(figures + ", " + progress.current);
  }
}

void Console::draw_bar(const Progress& progress, const std::string& figures) {
  constexpr std::size_t kCells = 20;
  const std::size_t filled = kCells * progress.done / std::max<std::size_t>(progress.total, 1);
  const std::string line = fmt::format("[{:.<{}}] {}  {}", std::string(filled, '#'), kCells,
                                       figures, printable(progress.current));
  std::cerr << kEraseLine + shortened(line, terminal_columns() - 1);
  bar_shown_ = true;
}

void Console::clear_progress() {
  if (bar_shown_) std::cerr << kEraseLine;
  bar_shown_ = false;
}

}  // namespace gpubench
