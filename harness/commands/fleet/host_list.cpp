#include "commands/fleet/host_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "core/errors.h"
#include "core/text.h"

namespace gpubench::fleet {
namespace {

constexpr std::size_t kMostHosts = 1'000'000;
constexpr std::size_t kLongestName = 255;
constexpr auto kNowhere = std::string_view::npos;

unsigned parse_bound(std::string_view text) {
  unsigned number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || rest != text.data() + text.size())
    throw InputError(in_quotes(text) + " is not a number, within [ ]");
  return number;
}

void expand(const std::string& start, std::string_view rest, std::vector<std::string>& hosts) {
  const std::size_t open = rest.find('[');
  const std::string name = start + std::string(rest.substr(0, open));
  const auto is_legal = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (name.size() > kLongestName || !std::ranges::all_of(name, is_legal)) {
    throw InputError(in_quotes(name) + " is not the name of a host");
  }
  if (hosts.size() >= kMostHosts)
    throw InputError(fmt::format("there are over {} hosts", kMostHosts));
  if (open == kNowhere) {
    hosts.push_back(name);
    return;
  }
  const std::size_t close = rest.find(']', open);
  if (close == kNowhere) throw InputError("a [ is not closed");
  for (const std::string& range : split(rest.substr(open + 1, close - open - 1), ',')) {
    const std::string low = range.substr(0, range.find('-'));
    const std::uint64_t last = parse_bound(low == range ? low : range.substr(low.size() + 1));
    if (last < parse_bound(low)) throw InputError(in_quotes(range) + " runs backwards");
    for (std::uint64_t number = parse_bound(low); number <= last; ++number) {
      expand(fmt::format("{}{:0{}}", name, number, low.size()), rest.substr(close + 1), hosts);
    }
  }
}

void read_line(std::string_view line, std::vector<std::string>& hosts) {
  line = line.substr(0, line.find('#'));
  bool in_brackets = false;
  std::string word;
  for (const char c : std::string(line) + " ") {
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (std::string_view(" \t,").find(c) == kNowhere || (in_brackets && c == ',')) {
      word += c;
      continue;
    }
    // Open MPI writes `node slots=8`, and MPICH `node:8`.
    const std::string name = word.substr(0, word.find(':'));
    if (!name.empty() && name.find('=') == kNowhere) expand("", name, hosts);
    word.clear();
  }
}

}  // namespace

std::vector<std::string> parse_host_list(std::string_view text) {
  std::vector<std::string> hosts;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    at_location({fmt::format("line {}", ++number)}, [&] {
      // A return alone ends a comment too, which would otherwise hide the hosts after it.
      for (const std::string& part : split(line, '\r')) read_line(part, hosts);
    });
  }
  std::set<std::string> seen;
  std::erase_if(hosts,
                [&](const std::string& host) { return !seen.insert(to_lower(host)).second; });
  if (hosts.empty()) throw InputError("it names no host");
  return hosts;
}

std::string short_host_name(std::string_view name) {
  const bool is_address = name.find_first_not_of("0123456789.") == kNowhere;
  return to_lower(is_address ? name : name.substr(0, name.find('.')));
}

}  // namespace gpubench::fleet
