// Standard error: notices, and progress as a bar on a terminal or as plain lines in a log.
#pragma once

#include <string>

#include "core/stopwatch.h"
#include "document/escaping.h"
#include "run/observer.h"

namespace gpubench {

class Console final : public Observer {
 public:
  Console();

  void notice(const std::string& message) override;
  void error(const std::string& message);
  void progress(const Progress& progress) override;
  // Before anything else is written to the terminal.
  void clear_progress();

 private:
  void draw_bar(const Progress& progress, const std::string& figures);

  Painter paint_;
  bool on_terminal_;
  bool bar_shown_ = false;
  bool reported_ = false;
  Stopwatch since_report_;
};

}  // namespace gpubench
