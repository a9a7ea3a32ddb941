#include "commands/report/render.h"

#include <algorithm>

#include "commands/report/comparison_table.h"
#include "commands/report/html/page.h"
#include "commands/report/junit.h"
#include "commands/report/markdown.h"
#include "commands/report/results_table.h"
#include "formats/formats.h"
#include "formats/gbench_format.h"
#include "run/outcome.h"
#include "run/run_state.h"

namespace gpubench {
namespace {

void write_tables(std::ostream& out, const Painter& paint, std::span<const Results> runs) {
  for (const Results& run : runs) {
    if (runs.size() > 1)
      out << (&run == runs.data() ? "" : "\n") << paint("== " + run.file) << '\n';
    write_results_table(out, paint, run);
    if (!run.comparison) continue;
    out << '\n';
    write_comparison_table(out, paint, *run.comparison);
  }
}

}  // namespace

Renderer render_results(std::span<const Results> runs) {
  return [runs](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::table) write_tables(out, paint, runs);

    if (format == Format::json) write_json(out, runs.front());
    if (format == Format::csv) write_csv(out, runs);
    if (format == Format::markdown) write_markdown(out, runs);
    if (format == Format::html) write_html(out, runs);
    if (format == Format::junit) write_junit(out, runs);
    if (format == Format::gbench) write_google_benchmark(out, runs.front());
  };
}

Renderer render_comparison(const Results& results) {
  return [&results](std::ostream& out, Format format, const Painter& paint) {
    if (format > Format::csv || !results.comparison) {
      render_results({&results, 1})(out, format, paint);
    } else if (format == Format::table) {
      write_comparison_table(out, paint, *results.comparison);
    } else if (format == Format::json) {
      write_comparison_json(out, *results.comparison);
    } else {
      write_comparison_csv(out, *results.comparison);
    }
  };
}

Source source_of(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const bool shortened = std::ranges::any_of(
      cases, [](const Case& item) { return has_code(item.warnings, kTimeLimitCode); });
  const bool measured = std::ranges::count(cases, Status::ok, &Case::status) != 0;
  return measured && !shortened && !is_unfinished(results) ? Source::whole_run : Source::broken_run;
}

}  // namespace gpubench
