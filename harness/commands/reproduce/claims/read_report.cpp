#include "commands/reproduce/claims/read_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "commands/reproduce/claims/readers.h"
#include "core/errors.h"
#include "core/text.h"

namespace gpubench {
namespace {

struct ToolReader {
  std::string_view tool;
  void (*read)(std::span<const claims::Line>, claims::Collector&);
};

constexpr auto kReaders = std::to_array<ToolReader>({
    {"nvbandwidth", claims::read_nvbandwidth},
    {"bandwidthTest", claims::read_bandwidth_test},
    {"BabelStream", claims::read_babelstream},
    {"rocm-bandwidth-test", claims::read_rocm_bandwidth_test},
    {"TransferBench", claims::read_transferbench},
    {"nccl-tests", claims::read_nccl_tests},
    {"p2pBandwidthLatencyTest", claims::read_p2p_test},
    {"hipblaslt-bench", claims::read_hipblaslt_bench},
    {"rocblas-bench", claims::read_rocblas_bench},
    {"RVS", claims::read_rvs},
    {"mamf-finder", claims::read_mamf_finder},
});

constexpr std::string_view kFormats =
    "the formats known are nvbandwidth (text, JSON), CUDA's bandwidthTest (text, CSV), BabelStream "
    "(text, CSV), rocm-bandwidth-test (matrices, sweeps), TransferBench (p2p, a2a, "
    "configurations), "
    "nccl-tests and rccl-tests (text, JSON), p2pBandwidthLatencyTest, hipblaslt-bench, "
    "rocblas-bench, RVS (babel, gst) and mamf-finder";

std::string without_figures(const VendorReport& report) {
  constexpr std::size_t kMostShown = 4;
  const std::span shown(report.notices.data(), std::min(report.notices.size(), kMostShown));
  const std::string cause = shown.empty() ? "" : fmt::format(" ({})", fmt::join(shown, "; "));
  return fmt::format("has output of {}, but no figure of it that can be read{}", report.tool,
                     cause);
}

}  // namespace

std::vector<VendorReport> read_vendor_reports(std::string_view bytes, std::string_view origin) try {
  const std::vector<claims::Line> lines = claims::clean_lines(bytes);
  std::vector<VendorReport> reports;
  std::vector<std::string> complaints;
  for (const ToolReader& reader : kReaders) {
    claims::Collector collector;
    reader.read(lines, collector);
    if (!collector.recognized()) continue;
    VendorReport report = std::move(collector).finish(reader.tool);
    if (report.claims.empty()) {
      complaints.push_back(without_figures(report));
    } else {
      reports.push_back(std::move(report));
    }
  }
  if (reports.empty()) {
    if (!complaints.empty()) throw InputError("it " + complaints.front());
    throw InputError(lines.empty() ? "it is empty" : "it is not the output of a known tool");
  }
  std::ranges::stable_sort(reports, {},
                           [](const VendorReport& report) { return report.claims.front().line; });
  for (const std::string& complaint : complaints)
    reports.front().notices.push_back("the text also " + complaint);
  return reports;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}; {}", printable(origin), error.what(), kFormats));
}

}  // namespace gpubench
