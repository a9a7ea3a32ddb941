#include "commands/report/html/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/report/html/sections.h"
#include "document/html/style.h"

namespace gpubench {
namespace {

// The policy is a second line of defence, behind escaping.
constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

std::vector<html::Section> sections_of(std::span<const Results> runs, html::Findings findings) {
  using namespace html;
  const Results& run = runs.back();
  std::vector<Section> sections{problems_section(run, findings), comparison_section(run),
                                runs_section(runs), trends_section(runs, findings)};
  std::ranges::move(sweep_sections(run, findings), std::back_inserter(sections));
  sections.insert(sections.end(), {pairs_section(run, findings), speedups_section(run, findings),
                                   samples_section(run, findings), warnings_section(run, findings),
                                   results_section(run), context_section(run)});
  std::erase_if(sections, [](const Section& section) { return section.body_html.empty(); });
  return sections;
}

}  // namespace

void write_html(std::ostream& out, std::span<const Results> runs) {
  const Results& run = runs.back();
  const std::vector<Finding> findings = findings_of(run);
  html::write_page(out, joined({verdict_of(run).headline, run.plan.name, "gpubench"}, " - "),
                   html::verdict_banner(run, findings), sections_of(runs, findings));
}

void html::write_page(std::ostream& out, std::string_view title, std::string_view banner_html,
                      const std::vector<Section>& sections) {
  out << kHead << element("title", title) << "\n<style>" << html::kStyle
      << "</style>\n</head>\n<body>\n"
      << banner_html << "\n<nav>";
  for (const html::Section& section : sections) {
    out << fmt::format(R"(<a href="#{}">{}</a> )", section.anchor, section.title);
  }
  out << "</nav>\n<main>\n";
  for (const html::Section& section : sections) {
    out << fmt::format(
        "<section id=\"{}\">{}{}\n{}</section>\n", section.anchor, element("h2", section.title),
        section.guide.empty() ? "" : element("p", section.guide, "guide"), section.body_html);
  }
  out << "</main>\n</body>\n</html>\n";
}

}  // namespace gpubench
