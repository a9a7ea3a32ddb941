#include "commands/reproduce/loading.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/claims/read_report.h"
#include "commands/reproduce/recipes.h"
#include "core/files.h"
#include "suite/encoding.h"

namespace gpubench::reproduce {
namespace {

constexpr std::size_t kLargestReportBytes = std::size_t{64} << 20U;

// Its author can mend a recipe, so a bad one is bad input.
void check_recipes(const Publication& entry, const std::string& origin, Workloads workloads) {
  for (const Claim& claim : entry.report.claims) {
    for (const Recipe& recipe : claim.recipes) {
      at_location({printable(origin), claim.line, 1}, [&] { parse_recipe(recipe, workloads); });
    }
  }
}

// A tool may have run what no workload takes, and that is one claim's loss.
void set_aside_bad_recipes(VendorReport& report, Workloads workloads) {
  for (Claim& claim : report.claims) {
    try {
      for (const Recipe& recipe : claim.recipes) parse_recipe(recipe, workloads);
    } catch (const InputError& error) {
      claim.recipes.clear();
      claim.why_not_rerun = fmt::format("gpubench cannot run its recipe: {}", error.what());
    }
  }
}

Publication from_catalogue(const std::string& name, Workloads workloads) {
  std::vector<Publication> entries = builtin_catalogue();
  const auto found = std::ranges::find(entries, to_lower(name), &Publication::name);
  if (found == entries.end()) {
    std::vector<std::string_view> known(entries.size());
    std::ranges::transform(entries, known.begin(), &Publication::name);
    throw InputError(fmt::format("there is no such file, and {}; 'gpubench reproduce' lists them",
                                 unknown_name("catalogue entry", name, known)));
  }
  check_recipes(*found, found->name, workloads);
  return std::move(*found);
}

bool is_catalogue(const std::filesystem::path& file, const std::string& text) {
  const std::string ending = to_lower(file.extension().string());
  return ending == ".yaml" || ending == ".yml" || text.starts_with("figures:") ||
         text.find("\nfigures:") != std::string::npos;
}

std::vector<Publication> from_file(const std::filesystem::path& file, const std::string& origin,
                                   Workloads workloads) {
  const std::string bytes = read_file(file, kLargestReportBytes);
  const auto text = [&](CutShort cut) {
    return at_location({origin}, [&] { return to_utf8(bytes, cut); });
  };
  if (is_catalogue(file, text(CutShort::accept))) {
    std::vector<Publication> entries = parse_catalogue(text(CutShort::refuse), origin);
    for (const Publication& entry : entries) check_recipes(entry, origin, workloads);
    return entries;
  }
  std::vector<Publication> publications;
  for (VendorReport& report : read_vendor_reports(bytes, origin)) {
    set_aside_bad_recipes(report, workloads);
    publications.push_back({.name = origin, .report = std::move(report)});
  }
  return publications;
}

// Two tools may have a name for a table in common.
void separate_groups(std::vector<Publication>& publications) {
  std::map<std::string, const Publication*> owners;
  for (Publication& publication : publications) {
    for (Claim& claim : publication.report.claims) {
      while (owners.try_emplace(claim.group, &publication).first->second != &publication) {
        claim.group += "_again";
      }
    }
  }
}

void note_gpus(Publication& publication) {
  for (const Claim& claim : publication.report.claims) {
    for (const Recipe& recipe : claim.recipes) publication.gpus.merge(gpus_named(recipe));
  }
}

bool matches(const std::string& pattern, const Claim& claim) {
  return glob_matches(pattern, id_of(claim)) || glob_matches(pattern, claim.group) ||
         glob_matches(pattern, claim.label);
}

}  // namespace

std::filesystem::path file_of(const std::string& report) {
  if (report == "-") return "/dev/stdin";
  std::error_code error;
  // A folder of results may well be named after the entry that it is for.
  const bool is_file =
      std::filesystem::exists(report, error) && !std::filesystem::is_directory(report, error);
  return is_file || report.find_first_of("/.") != std::string::npos ? report : "";
}

std::vector<Publication> load_publications(const std::string& report, Workloads workloads) {
  std::vector<Publication> publications;
  if (const std::filesystem::path file = file_of(report); file.empty()) {
    publications.push_back(from_catalogue(report, workloads));
  } else {
    publications = from_file(file, report == "-" ? "standard input" : report, workloads);
  }
  separate_groups(publications);
  std::ranges::for_each(publications, note_gpus);
  return publications;
}

void keep_admitted(std::vector<Publication>& publications, const CaseFilter& filter,
                   Observer& observer) {
  const std::string example = id_of(publications.front().report.claims.front());
  std::set<std::string> idle(filter.include.begin(), filter.include.end());
  for (Publication& publication : publications) {
    std::erase_if(publication.report.claims, [&](const Claim& claim) {
      const auto fits = [&](const std::string& pattern) { return matches(pattern, claim); };
      std::erase_if(idle, fits);
      return std::ranges::any_of(filter.exclude, fits) ||
             (!filter.include.empty() && std::ranges::none_of(filter.include, fits));
    });
  }
  std::erase_if(publications, [](const Publication& each) { return each.report.claims.empty(); });
  if (publications.empty()) {
    throw CouldNotTell(
        "--filter and --exclude leave no claim; a pattern must match a group, a label or a whole "
        "id, such as " +
        in_quotes(example));
  }
  for (const std::string& pattern : idle) {
    observer.notice("--filter " + in_quotes(pattern) + " selects no claim");
  }
}

}  // namespace gpubench::reproduce
