#include "commands/reproduce/claims/lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "commands/reproduce/claims/scan.h"
#include "core/errors.h"
#include "core/legible.h"
#include "core/text.h"
#include "suite/encoding.h"

namespace gpubench::claims {
namespace {

constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
constexpr int kMostLines = 200'000;
constexpr std::size_t kLongestPrefix = 200;
constexpr std::size_t kMostPrefixes = 64;

// What browsers and word processors leave in place of plain text.
constexpr auto kRespellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\u00a0", " "},
    {"\u2002", " "},
    {"\u2003", " "},
    {"\u2007", " "},
    {"\u2009", " "},
    {"\u202f", " "},
    {"\u3000", " "},
    {"\u200b", ""},
    {"\ufeff", ""},
    {"\u201c", "\""},
    {"\u201d", "\""},
    {"\u2502", "|"},
    {"&nbsp;", " "},
    {"&gt;", ">"},
    {"&lt;", "<"},
    {"&quot;", "\""},
    {"\\_", "_"},
});

std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b(")) return std::min<std::size_t>(3, text.size());
  if (!text.starts_with("\x1b[")) return 1;
  const std::size_t last = text.find_first_not_of("0123456789;:?", 2);
  return last == std::string_view::npos ? text.size() : last + 1;
}

// What is not text counts as a space: controls, and all but ASCII in a line that is not UTF-8.
std::string plain(std::string_view raw) {
  const unsigned highest = is_utf8(raw) ? 0xff : 0x7f;
  std::string text;
  while (!raw.empty()) {
    std::string_view piece = raw.substr(0, 1);
    std::size_t used = 1;
    const auto byte = static_cast<unsigned char>(raw[0]);
    if (byte == '\x1b') {
      used = escape_length(raw);
      piece = "";
    } else if (byte < ' ' || byte == '\x7f' || byte == '`' || byte > highest) {
      piece = " ";
    } else if (byte == '&' || byte == '\\' || byte >= 0xc2) {
      for (const auto& [from, to] : kRespellings) {
        if (!raw.starts_with(from)) continue;
        used = from.size();
        piece = to;
      }
    }
    const bool quote_mark = text.empty() && piece == ">";
    const bool spare_space = piece == " " && (text.empty() || text.back() == ' ');
    if (!quote_mark && !spare_space) text += piece;
    raw.remove_prefix(used);
  }
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

// A row of a tool's CSV that a spreadsheet saved again: quoted, or with semicolons and decimal
// commas.
std::string with_plain_commas(std::string line) {
  constexpr int kFewestSeparators = 5;
  if (line.find_first_of(":[]{}") != std::string::npos) return line;
  if (std::ranges::count(line, ';') >= kFewestSeparators) {
    std::ranges::replace(line, ',', '.');
    std::ranges::replace(line, ';', ',');
  }
  if (std::ranges::count(line, ',') >= kFewestSeparators) std::erase(line, '"');
  return line;
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (int number = 1; !text.empty();) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (std::string line = with_plain_commas(plain(text.substr(0, end))); !line.empty()) {
      lines.push_back({.text = std::move(line), .number = number});
    }
    if (lines.size() > kMostLines) {
      throw InputError(
          fmt::format("it has over {} lines; cut the tool's output from it", kMostLines));
    }
    if (!text.substr(end).starts_with("\r\n") && !text.substr(end).starts_with("\r\r\n")) ++number;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

// A tool starts a line with it, so whatever stands before one was added by something else.
using Anchor = std::string_view;

struct Found {
  const Anchor* anchor = nullptr;
  Tool tool = Tool::none;
  std::size_t at = std::string_view::npos;
};

Found first_anchor(std::string_view text) {
  static const std::vector<std::pair<Tool, std::vector<Anchor>>> kAnchors{
      {Tool::nvbandwidth,
       {"nvbandwidth Version:", "\"nvbandwidth\"", "\"bandwidth_matrix\"", "&&&& PERF nvbandwidth/",
        "Running host_", "Running device_", "Running all_to_", "Running one_to_",
        "Running multinode_", "SUM host_", "SUM device_", "SUM all_to_", "SUM one_to_",
        "SUM multinode_", "memcpy CE ", "memcpy SM ", "memcpy local GPU", "memory latency SM ",
        "Device to Device Latency SM"}},
      {Tool::bandwidth_test,
       {"[CUDA Bandwidth Test]", "Host to Device Bandwidth", "Device to Host Bandwidth",
        "Device to Device Bandwidth", "Write-Combined Memory Writes", "Transfer Size (Bytes)",
        "bandwidthTest-H2D", "bandwidthTest-D2"}},
      {Tool::babelstream,
       {"Running kernels ", "Running triad ", "Running Running ", "Running Triad ", "Array size: ",
        "Function MB", "Function MiB", "Function GB", "Function GiB", "function,num_times"}},
      {Tool::rocm_bandwidth_test,
       {"RocmBandwidthTest Version", "Inter-Device ", "Src Device Id:", "Data Size Avg Time"}},
      {Tool::transferbench,
       {"TransferBench v", "Bytes Per Direction", "SRC+EXE\\DST", "SRC\\", "SRC,DST,Direction,",
        "Averages (During", "Executor: CPU ", "Executor: GPU ", "Executor: DMA ",
        "Aggregate (CPU)"}},
      {Tool::nccl_tests,
       {"# nThread ", "# Using devices", "# size count type", "# Out of bounds values",
        "# Avg bus bandwidth", "# Collective test "}},
      {Tool::p2p_test,
       {"[P2P (Peer-to-Peer) GPU", "P2P Connectivity Matrix", "Unidirectional P2P=",
        "Bidirectional P2P=", "P2P=Enabled Latency", "P2P=Disabled Latency"}},
      {Tool::blas_bench,
       {"hipBLASLt version:", "rocBLAS version:", "Query device success", "[0]:transA,",
        "transA,transB,M,", "function,a_type,", "a_type,b_type,c_type,d_type,compute_type,transA"}},
      {Tool::rvs, {"Action name :", "Module name :", "GPU Id Function", "gpu_id,function,"}},
      {Tool::mamf_finder,
       {"Benchmark started on ", "** Dtype: ", "** Command line:", "Warming up the accelerator"}},
      {Tool::none,
       {"Unidirectional peak ", "Unidirectional copy ", "Bidirectional copy ", "Triad ", "Triad,"}},
  };
  Found first;
  for (const auto& [tool, phrases] : kAnchors) {
    for (const Anchor& anchor : phrases) {
      const std::size_t at = text.substr(0, 2 * kLongestPrefix).find(anchor);
      if (at < first.at) first = {&anchor, tool, at};
    }
  }
  return first;
}

// A prefix without its spaces, and with a 0 for each number: "[0:0:0]node0:".
std::string shape_of(std::string_view prefix) {
  std::string shape;
  for (std::size_t i = 0; i < prefix.size(); ++i) {
    if (!is_digit(prefix[i])) {
      if (prefix[i] != ' ') shape += prefix[i];
    } else if (i == 0 || !is_digit(prefix[i - 1])) {
      shape += '0';
    }
  }
  return shape;
}

// How much of the text's start has that shape, or zero.
std::size_t prefix_length(std::string_view text, std::string_view shape) {
  std::size_t at = 0;
  for (const char wanted : shape) {
    if (at < text.size() && text[at] == ' ') ++at;
    if (at == text.size() || (wanted == '0' ? !is_digit(text[at]) : text[at] != wanted)) return 0;
    ++at;
    while (wanted == '0' && at < text.size() && is_digit(text[at])) ++at;
  }
  const bool within_word = at < text.size() && is_alphanumeric(shape.back()) && text[at] != ' ';
  return within_word ? 0 : at;
}

// As `cat -n` does it. The rows of a matrix count from zero, and so cannot continue a heading's.
bool is_numbered(const std::vector<Line>& lines, std::size_t at) {
  const auto number = [&](std::size_t i) {
    return i < lines.size() ? index_from(lines[i].text.substr(0, lines[i].text.find(' ')))
                            : std::nullopt;
  };
  const std::optional<int> own = number(at);
  return own && number(at + 1) == *own + 1 && number(at + 2) == *own + 2;
}

std::vector<std::string> learn_prefixes(const std::vector<Line>& lines,
                                        const std::vector<Found>& found) {
  std::map<std::string, std::size_t> uses;
  std::size_t anchored = 0;
  bool numbered = false;
  bool after_rvs = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (found[i].anchor == nullptr) continue;
    // RVS starts each row with a GPU's id, which is no prefix.
    after_rvs = found[i].tool == Tool::none ? after_rvs : found[i].tool == Tool::rvs;
    if (after_rvs && found[i].tool == Tool::none) continue;
    ++anchored;
    numbered = numbered || is_numbered(lines, i);
    const std::string shape = shape_of(std::string_view(lines[i].text).substr(0, found[i].at));
    const bool within_json = shape.find_first_of("{\"") != std::string::npos;
    // Those are the row's own columns, in another order or with an index before them.
    const bool within_csv = shape.ends_with(',') && contains(*found[i].anchor, ",");
    if (shape.empty() || within_json || within_csv || found[i].at > kLongestPrefix) continue;
    if (uses.size() < kMostPrefixes || uses.contains(shape)) ++uses[shape];
  }
  std::vector<std::string> shapes;
  for (const auto& [shape, count] : uses) {
    // A numbered heading must not cost every matrix the numbers of its rows.
    const bool bare_number = shape.find_first_not_of("0.") == std::string::npos;
    if (!bare_number || ((count > 1 || numbered) && 2 * count > anchored)) shapes.push_back(shape);
  }
  return shapes;
}

// Removes the prefixes, and returns for each line who wrote it, numbered as they first appear.
std::vector<std::size_t> strip_prefixes(std::vector<Line>& lines,
                                        const std::vector<std::string>& shapes) {
  static const Pattern time(R"(\d+:\d\d(:\d\d)?([.,]\d+)?|\d+\.\d{3,}|\d{9,}| )");
  std::map<std::string, std::size_t> writers;
  std::vector<std::size_t> written_by;
  std::string last_prefix;
  std::size_t writer = 0;
  for (Line& line : lines) {
    std::size_t length = 0;
    for (const std::string& shape : shapes)
      length = std::max(length, prefix_length(line.text, shape));
    if (length > 0 && line.text.compare(0, length, last_prefix) != 0) {
      last_prefix = line.text.substr(0, length);
      writer = writers.try_emplace(time.erase_from(last_prefix), writers.size() + 1).first->second;
    }
    line.text = std::string(trim(std::string_view(line.text).substr(length)));
    written_by.push_back(writer);
  }
  return written_by;
}

// Whether two writers start alike, as the ranks of one job do and the parts of one logger do not.
bool runs_side_by_side(const std::vector<Found>& found,
                       const std::vector<std::size_t>& written_by) {
  std::map<std::size_t, const Anchor*> openings;
  std::map<const Anchor*, int> opened;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].anchor == nullptr) continue;
    if (openings.try_emplace(written_by[i], found[i].anchor).second &&
        ++opened[found[i].anchor] > 1) {
      return true;
    }
  }
  return false;
}

// A shell's command goes on after a backslash, and one of Windows after a caret.
void append_line(std::vector<Line>& lines, Line line) {
  const bool continues = !lines.empty() && line.tool == Tool::none &&
                         (lines.back().text.ends_with('\\') || lines.back().text.ends_with(" ^"));
  if (!continues) {
    lines.push_back(std::move(line));
    return;
  }
  std::string& text = lines.back().text;
  text.pop_back();
  if (!text.empty() && !text.ends_with(' ')) text += ' ';
  text += line.text;
}

}  // namespace

std::vector<Line> clean_lines(std::string_view bytes) {
  if (bytes.size() > kMostBytes) {
    throw InputError(
        fmt::format("it is over {} MiB; cut the tool's output from it", kMostBytes >> 20U));
  }
  std::vector<Line> lines = split_lines(to_utf8(std::string(bytes), CutShort::accept));
  std::vector<Found> found;
  for (Line& line : lines) line.tool = found.emplace_back(first_anchor(line.text)).tool;
  std::vector<std::size_t> written_by = strip_prefixes(lines, learn_prefixes(lines, found));
  if (!runs_side_by_side(found, written_by)) std::ranges::fill(written_by, 0);

  std::map<std::size_t, std::vector<Line>> by_writer;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!lines[i].text.empty()) by_writer[written_by[i]].push_back(std::move(lines[i]));
  }
  lines.clear();
  for (auto& [writer, own] : by_writer) {
    for (Line& line : own) append_line(lines, std::move(line));
  }
  return lines;
}

}  // namespace gpubench::claims
