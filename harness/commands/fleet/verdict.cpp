#include "commands/fleet/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "commands/fleet/history.h"
#include "commands/fleet/missing_hosts.h"

namespace gpubench::fleet {
namespace {

bool is_of_host(const Symptom& symptom) {
  return symptom.record != nullptr && symptom.record->of_host;
}

// For findings whose symptoms are all unlike their kind.
std::string_view other_label(Kind kind) { return kind == Kind::slow ? "off target" : "not judged"; }

std::string summary_of(Kind kind, const std::vector<Symptom>& symptoms) {
  const auto unlike =
      static_cast<std::size_t>(std::ranges::count_if(symptoms, &Symptom::is_unlike_kind));
  std::vector<std::string> parts;
  if (const std::size_t like = symptoms.size() - unlike; like > 0) {
    const std::string_view verb = like == 1 ? " is" : " are";
    parts.push_back(fmt::format("{}{} {}", counted(like, "case"), kind == Kind::failed ? "" : verb,
                                name_of(kind)));
  }
  if (unlike > 0) {
    parts.push_back(counted(unlike, "case") +
                    (kind == Kind::slow ? " missed an expectation" : " could not be judged"));
  }
  return joined(parts, ", and ");
}

// One host's symptoms of one kind, sorted by the component that they point to.
class ComponentSorter {
 public:
  // A member, and the other end of its link. Neither is there for the host as a whole.
  using Component = std::pair<std::optional<std::size_t>, std::optional<std::size_t>>;

  ComponentSorter(const FleetResults& fleet, const HostVerdict& host)
      : fleet_(fleet), host_(host) {}

  std::map<Component, std::vector<Symptom>> sort(std::vector<Symptom> symptoms) && {
    std::vector<Symptom> patterns;
    std::vector<Symptom> collectives;
    for (Symptom& symptom : symptoms) {
      if (const std::optional<std::size_t> partner = partner_of(symptom)) {
        links_[std::minmax(symptom.member, *partner)].push_back(std::move(symptom));
      } else if (is_of_host(symptom)) {
        collectives.push_back(std::move(symptom));
      } else if (symptom.record != nullptr && symptom.record->of_many_gpus) {
        patterns.push_back(std::move(symptom));
      } else {
        sorted_[{symptom.member, {}}].push_back(std::move(symptom));
      }
    }
    assign_links();
    if (!patterns.empty()) assign_patterns(std::move(patterns));
    if (!collectives.empty()) assign_collectives(std::move(collectives));
    return std::move(sorted_);
  }

 private:
  // One bad GPU or link slows every pattern that it is part of.
  void assign_patterns(std::vector<Symptom> patterns) {
    const bool of_one = std::ranges::count(patterns, patterns.front().member, &Symptom::member) ==
                        std::ssize(patterns);
    Component component = of_one ? Component{patterns.front().member, {}} : Component{};
    if (sorted_.size() == 1) component = sorted_.begin()->first;
    std::ranges::move(patterns, std::back_inserter(sorted_[component]));
  }

  // A collective waits for its slowest member, so the GPU that ran it is no more suspect than any
  // other. A bad link is a likelier cause than a GPU that is bad only by itself.
  void assign_collectives(std::vector<Symptom> collectives) {
    std::vector<Component> suspects;
    for (const auto& [component, symptoms] : sorted_) {
      const auto is_of_link = [&](const Symptom& each) { return partner_of(each).has_value(); };
      if (std::ranges::any_of(symptoms, is_of_link)) suspects.push_back(component);
    }
    if (sorted_.size() == 1) suspects = {sorted_.begin()->first};
    // A GPU that skipped a case did not thereby make the library absent.
    const bool traced =
        suspects.size() == 1 && suspects.front().first && collectives.front().kind != Kind::skipped;
    const std::string remark = traced ? "; the other cases point here" : why_untraced(suspects);
    for (Symptom& symptom : collectives) {
      if (symptom.kind == Kind::slow) symptom.message += remark;
      sorted_[traced ? suspects.front() : Component{}].push_back(std::move(symptom));
    }
  }

  [[nodiscard]] std::string why_untraced(const std::vector<Component>& suspects) const {
    if (!sorted_.empty()) {
      return fmt::format("; any of the host's other slow {} may be the cause",
                         suspects.size() > 1 ? "links" : "parts");
    }
    const bool has_links = std::ranges::any_of(host_.members, [&](std::size_t index) {
      return std::ranges::any_of(fleet_.members[index].records, [](const Record& each) {
        return each.partner >= 0 && each.status == Status::ok;
      });
    });
    return has_links ? "; no GPU or link was found slow by itself"
                     : "; no case measured the links one by one, so it cannot be traced";
  }

  [[nodiscard]] std::optional<std::size_t> partner_of(const Symptom& symptom) const {
    if (symptom.record == nullptr || symptom.record->partner < 0) return std::nullopt;
    const auto found = std::ranges::find_if(host_.members, [&](std::size_t index) {
      const DeviceInfo& info = fleet_.members[index].info;
      return info.index == symptom.record->partner &&
             info.backend == fleet_.members[symptom.member].info.backend;
    });
    return found == host_.members.end() ? std::nullopt : std::optional(*found);
  }

  // A GPU is to blame for its links if it has several bad ones, or symptoms of its own.
  void assign_links() {
    while (!links_.empty()) {
      std::map<std::size_t, int> bad_links;
      for (const auto& [ends, symptoms] : links_) {
        for (const std::size_t end : {ends.first, ends.second}) {
          bad_links.try_emplace(end, sorted_.contains({end, {}}) ? 1 : 0).first->second += 1;
        }
      }
      const auto [gpu, count] =
          *std::ranges::max_element(bad_links, {}, [](const auto& each) { return each.second; });
      if (count < 2) break;
      for (auto link = links_.begin(); link != links_.end();) {
        const bool its = link->first.first == gpu || link->first.second == gpu;
        if (its) std::ranges::move(link->second, std::back_inserter(sorted_[{gpu, {}}]));
        link = its ? links_.erase(link) : std::next(link);
      }
    }
    for (auto& [ends, symptoms] : links_) {
      const std::size_t first = symptoms.front().member;
      sorted_[{first, ends.first + ends.second - first}] = std::move(symptoms);
    }
  }

  const FleetResults& fleet_;
  const HostVerdict& host_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Symptom>> links_;
  std::map<Component, std::vector<Symptom>> sorted_;
};

class Judge {
 public:
  explicit Judge(const FleetResults& fleet) : fleet_(fleet), norms_(fleet) {}

  FleetVerdict run(const std::vector<std::string>& expected, std::optional<double> threshold) && {
    Examination examination = examine(fleet_, threshold);
    verdict_.worst_ratio = std::move(examination.worst_ratio);
    verdict_.notes = fleet_.notes;
    std::ranges::move(examination.notes, std::back_inserter(verdict_.notes));
    verdict_.hosts = list_hosts(fleet_, expected, examination.judged);
    for (std::size_t place = 0; place < verdict_.hosts.size(); ++place)
      places_[verdict_.hosts[place].machine] = place;
    for (Finding& absence : find_absences(fleet_, verdict_.hosts)) add(std::move(absence));
    add_symptoms(std::move(examination.symptoms));
    for (std::string& summary : examination.blind_spots) {
      add({.kind = Kind::skipped,
           .summary = std::move(summary),
           .next = "run it again on idle nodes, make the case longer, or leave it out with "
                   "--exclude",
           .label = other_label(Kind::skipped)});
    }
    note_contrasts();
    std::ranges::stable_sort(verdict_.findings, {},
                             [](const Finding& each) { return std::tie(each.kind, each.host); });
    conclude();
    return std::move(verdict_);
  }

 private:
  void add(Finding finding) {
    const bool is_like_kind = finding.label.empty();
    if (is_like_kind) finding.label = name_of(finding.kind);
    if (const auto place = places_.find(finding.machine); place != places_.end()) {
      HostVerdict& host = verdict_.hosts[place->second];
      if (!host.worst || finding.kind < host.worst ||
          (finding.kind == host.worst && is_like_kind)) {
        host.worst = finding.kind;
        host.label = finding.label;
      }
    }
    verdict_.findings.push_back(std::move(finding));
  }

  // Such as a narrow link that no case has shown to be slow.
  void note_contrasts() {
    std::map<std::string, std::pair<std::size_t, std::string>> by_field;
    for (const HostVerdict& host : verdict_.hosts) {
      if (host.worst) continue;
      for (const std::size_t index : host.members) {
        const Member& member = fleet_.members[index];
        for (const Contrast& contrast : norms_.contrasts_of(member, member.newest_run)) {
          auto& [count, example] = by_field[contrast.field];
          if (count++ == 0) {
            example = fmt::format("{} {} has {}, and its peers {}", host.name, member.info.id,
                                  contrast.value, contrast.peers);
          }
        }
      }
    }
    for (const auto& [field, tally] : by_field) {
      verdict_.notes.push_back(
          {"differs", fmt::format("{} differs on {} without a finding: {}", field,
                                  counted(tally.first, "device"), tally.second)});
    }
  }

  // Empty if a retest is enough.
  [[nodiscard]] std::string how_to_clear(const std::vector<Symptom>& failures) const {
    std::set<std::string> flags;
    for (const Symptom& failure : failures) {
      if (failure.record->wrong || failure.record->outdated)
        flags.insert("--clear " + shell_quote(clearing_name(fleet_.members[failure.member])));
    }
    if (flags.empty()) return "";
    return fmt::format(
        "; then replace the card{}, or add {} if it is sound, or --clear-case if the kernel was at "
        "fault",
        std::ranges::all_of(failures, is_of_host) ? " that other cases find faulty" : "",
        fmt::join(flags, " "));
  }

  void add_component(Kind kind, const HostVerdict& host,
                     const ComponentSorter::Component& component, std::vector<Symptom> symptoms) {
    std::ranges::stable_sort(symptoms, std::greater(), &Symptom::ratio);
    // So that a GPU's many links do not hide the collective that they slow.
    if (kind == Kind::slow) std::ranges::stable_partition(symptoms, is_of_host);
    Finding finding{.kind = kind, .host = host.name, .machine = host.machine};
    const Member& first = fleet_.members[symptoms.front().member];
    const Record* record = symptoms.front().record;
    const std::uint32_t number = record != nullptr ? record->run : first.newest_run;
    const Run& run = fleet_.runs[number];
    finding.file = run.file;
    if (component.first) {
      finding.member = &fleet_.members[*component.first];
      const bool took_part = finding.member->circumstances.contains(number);
      finding.contrasts =
          norms_.contrasts_of(*finding.member, took_part ? number : finding.member->newest_run);
    }
    if (component.second) finding.partner = &fleet_.members[*component.second];
    finding.summary = summary_of(kind, symptoms);
    if (std::ranges::all_of(symptoms, &Symptom::is_unlike_kind)) finding.label = other_label(kind);
    std::string advice = kind == Kind::slow ? advice_for(finding.contrasts) : "";
    if (kind == Kind::slow && advice.empty()) {
      advice = std::ranges::all_of(symptoms, is_of_host)
                   ? "compare its collective library, NCCL_ settings and switches with its peers'"
                   : "nothing that was recorded explains it";
    }
    finding.next = (advice.empty() ? "" : advice + "; ") +
                   (run.command.empty() || record == nullptr ? "run the suite there again"
                                                             : "retest there with: " + run.command);
    if (kind == Kind::failed) finding.next += how_to_clear(symptoms);
    finding.symptoms = std::move(symptoms);
    add(std::move(finding));
  }

  void add_symptoms(std::vector<Symptom> all) {
    std::map<std::pair<std::size_t, Kind>, std::vector<Symptom>> by_host;
    for (Symptom& symptom : all) {
      by_host[{places_.at(fleet_.members[symptom.member].machine), symptom.kind}].push_back(
          std::move(symptom));
    }
    for (auto& [key, symptoms] : by_host) {
      const HostVerdict& host = verdict_.hosts[key.first];
      for (auto& [component, own] : ComponentSorter(fleet_, host).sort(std::move(symptoms))) {
        add_component(key.second, host, component, std::move(own));
      }
    }
  }

  void conclude() {
    const std::vector<HostVerdict>& hosts = verdict_.hosts;
    const std::vector<Finding>& findings = verdict_.findings;
    const auto unjudged = std::ranges::count_if(
        hosts, [](const HostVerdict& host) { return !host.worst && !host.judged; });
    std::vector<std::string> parts{fmt::format(
        "{} passed",
        std::ranges::count(hosts, std::optional<Kind>(), &HostVerdict::worst) - unjudged)};
    for (const std::string_view label :
         {name_of(Kind::slow), other_label(Kind::slow), name_of(Kind::failed),
          name_of(Kind::skipped), other_label(Kind::skipped), name_of(Kind::missing)}) {
      if (const auto count = std::ranges::count(hosts, label, &HostVerdict::label))
        parts.push_back(fmt::format("{} {}", count, label));
    }
    if (unjudged > 0) parts.push_back(fmt::format("{} with nothing to be held to", unjudged));
    verdict_.summary = fmt::format("{}, {}: {}; {}.", counted(hosts.size(), "host"),
                                   counted(fleet_.members.size(), "device"), fmt::join(parts, ", "),
                                   counted(findings.size(), "finding"));
    const auto shows_defect = [&](const Finding& finding) {
      return std::ranges::any_of(finding.symptoms, [&](const Symptom& symptom) {
        return symptom.kind == Kind::failed &&
               is_defect(Code::read(fleet_.texts[symptom.record->reason_code]));
      });
    };
    if (!findings.empty()) verdict_.status = ExitStatus::too_slow;
    if (hosts.empty() || unjudged > 0 ||
        std::ranges::count(findings, Kind::slow, &Finding::kind) < std::ssize(findings)) {
      verdict_.status = ExitStatus::could_not_tell;
    }
    if (std::ranges::any_of(findings, shows_defect)) verdict_.status = ExitStatus::case_failed;
  }

  const FleetResults& fleet_;
  Norms norms_;
  FleetVerdict verdict_;
  std::map<std::string, std::size_t> places_;  // Of each host, by its machine.
};

}  // namespace

FleetVerdict judge_fleet(const FleetResults& fleet, const std::vector<std::string>& expected_hosts,
                         std::optional<double> threshold) {
  return Judge(fleet).run(expected_hosts, threshold);
}

}  // namespace gpubench::fleet
