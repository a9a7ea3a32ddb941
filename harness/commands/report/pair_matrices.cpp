#include "commands/report/pair_matrices.h"

#include <algorithm>
#include <set>

#include "core/units.h"

namespace gpubench {
namespace {

std::pair<int, int> pair_of(const Case& item) {
  return {static_cast<int>(number_of(item, "src").value_or(-1)),
          static_cast<int>(number_of(item, "dst").value_or(-1))};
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
                    .settings = settings_of(run, item, {"src", "dst"}),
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

double matrix_figure(const Finding& finding) {
  const std::optional<Summary>& summary = finding.summary;
  if (!summary) return 0;
  return summary->bytes_per_s.value_or(summary->seconds_per_load.value_or(summary->value));
}

std::string matrix_figure_text(const Finding& finding) {
  const double figure = matrix_figure(finding);
  return finding.summary && finding.summary->bytes_per_s ? format_rate(figure, "B/s")
                                                         : format_seconds(figure);
}

std::vector<PairMatrix> pair_matrices(const Results& run, std::span<const Finding> findings) {
  Group cases;
  for (const Finding& finding : findings) {
    if (finding.item == nullptr || finding.item->workload == kUsersWorkload) continue;
    const auto [sender, receiver] = pair_of(*finding.item);
    if (sender >= 0 && receiver >= 0) cases.push_back(&finding);
  }
  const auto key = [&](const Finding& each) {
    return joined({each.benchmark, run.device_of(*each.item).backend,
                   joined(settings_of(run, *each.item, {"src", "dst"}))},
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
