#include "commands/report/pair_matrices.h"

#include <algorithm>
#include <set>

#include "commands/report/case_text.h"
#include "core/text.h"

namespace gpubench {
namespace {

std::pair<int, int> pair_of(const Case& item) {
  return gpu_pair_of(item).value_or(std::pair(-1, -1));
}

Names settings_but_gpus(const Results& run, const Case& item) {
  return settings_of(run, item,
                     params_with(item, {ParamRole::source_gpu, ParamRole::destination_gpu}));
}

const Metric& metric_in_matrix(const Finding& finding) {
  return finding.value(metrics::kBandwidth) ? metrics::kBandwidth : metrics::kTime;
}

bool repeats_a_pair(const Group& cases) {
  std::set<std::pair<int, int>> seen;
  return std::ranges::any_of(cases, [&](const Finding* each) {
    return each->item->status != Status::skipped && !seen.insert(pair_of(*each->item)).second;
  });
}

std::string issuer_of(const Results& run, const Finding& finding) {
  const auto [sender, receiver] = pair_of(*finding.item);
  const int index = run.device_of(*finding.item).index;
  if (index == sender) return "run on the sender";
  return index == receiver ? "run on the receiver" : "run on " + finding.device;
}

void add_matrix(std::vector<PairMatrix>& matrices, const Results& run, const Group& cases,
                const std::string& issuer) {
  const Finding* largest =
      std::ranges::max(cases, {}, [](const Finding* each) { return matrix_figure(*each); });
  if (!largest->summary) return;
  const Case& item = *largest->item;
  PairMatrix matrix{.largest = largest,
                    .settings = settings_but_gpus(run, item),
                    .figure_title = item.work.counted_bytes() > 0 ? bandwidth_title(run, item)
                                                                  : time_title(item)};
  matrix.settings.push_back(issuer);
  // The first of a pair's cases, unless a later one was measured and that was not.
  for (const Finding* each : cases) {
    const Finding*& cell = matrix.cells[pair_of(*each->item)];
    if (cell == nullptr || (!cell->summary && each->summary)) cell = each;
  }
  matrices.push_back(std::move(matrix));
}

}  // namespace

std::optional<std::pair<int, int>> gpu_pair_of(const Case& item) {
  const std::int64_t sender = integer_param(item, ParamRole::source_gpu).value_or(-1);
  const std::int64_t receiver = integer_param(item, ParamRole::destination_gpu).value_or(-1);
  if (sender < 0 || receiver < 0) return std::nullopt;
  return std::pair(static_cast<int>(sender), static_cast<int>(receiver));
}

double matrix_figure(const Finding& finding) {
  return finding.value(metric_in_matrix(finding)).value_or(0);
}

std::string matrix_figure_text(const Finding& finding) {
  return figure_text(finding, metric_in_matrix(finding));
}

std::vector<PairMatrix> pair_matrices(const Results& run, std::span<const Finding> findings) {
  Group cases;
  for (const Finding& finding : findings) {
    if (finding.item != nullptr && gpu_pair_of(*finding.item)) cases.push_back(&finding);
  }
  const auto key = [&](const Finding& each) {
    return joined({each.benchmark, run.device_of(*each.item).backend,
                   joined(settings_but_gpus(run, *each.item))},
                  "\n");
  };
  std::vector<PairMatrix> matrices;
  for (const Group& group : group_by(cases, key)) {
    if (!repeats_a_pair(group)) {
      add_matrix(matrices, run, group, "");
      continue;
    }
    for (const Group& part :
         group_by(group, [&](const Finding& each) { return issuer_of(run, each); })) {
      add_matrix(matrices, run, part, issuer_of(run, *part.front()));
    }
  }
  return matrices;
}

}  // namespace gpubench
