// Gathers one tool's claims, and keeps the promises of claim.h about them.
#pragma once

#include <fmt/format.h>

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "commands/reproduce/claims/claim.h"
#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims {

struct Unit {
  std::string name;  // As the tool prints it.
  double scale = 1;
  const Metric* quantity = &metrics::kBandwidth;
};

inline Unit gigabytes_per_second() { return {"GB/s", 1e9}; }
inline Unit gigaflops() { return {"GFLOP/s", 1e9, &metrics::kCompute}; }
inline Unit microseconds() { return {"us", 1e-6, &metrics::kLaunchTime}; }

class Collector {
 public:
  // The tool's banner, or another sure sign of it, was seen. A report may hold several runs.
  void saw_tool(std::string_view version = "");
  void saw_driver(std::string_view driver);
  void notice(int line, std::string_view text);
  template <typename First, typename... Rest>
  void notice(int line, fmt::format_string<First, Rest...> text, First&& first, Rest&&... rest) {
    notice(line, fmt::format(text, std::forward<First>(first), std::forward<Rest>(rest)...));
  }
  void notice_cut_number(int line, std::string_view word);
  // For figures that are left out because they cannot be told from those of another table.
  void notice_mixed(int line);

  // The claims that follow belong to it. It gets a number if its name was used before.
  void start_table(std::string_view name);
  // Fills in the group and the figure. A rate counts the payload unless the claim says otherwise. A
  // zero gets a notice instead. Throws InputError.
  void add(Claim claim, const Figure& figure, const Unit& unit);

  [[nodiscard]] bool recognized() const { return recognized_; }
  [[nodiscard]] VendorReport finish(std::string_view tool) &&;

 private:
  VendorReport report_;
  bool recognized_ = false;
  std::size_t notices_left_out_ = 0;
  std::string table_;
  std::string group_;  // Empty until the table has a claim.
  std::set<std::string> groups_;
  std::map<std::string, int> tables_named_;
  std::map<std::string, int> labels_;
};

}  // namespace gpubench::claims
