#include "commands/fleet/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace gpubench::fleet {
namespace {

// A retest may see the GPU under another index, so that is no part of what makes a case the same.
auto key_of(const Record& record) {
  return std::tuple(record.family, record.partner, record.sends, record.gpus_seen);
}

// Of one case's records, from the newest. A skip, or another suite's case of the same id, does not
// show that a failure is gone.
void list_failures(std::span<const Record> records, const std::vector<Run>& runs,
                   std::vector<Record>& failures) {
  std::set<std::string_view> retested_by;
  for (const Record& record : records) {
    if (record.status == Status::skipped) continue;
    const bool is_retested = !retested_by.insert(runs[record.run].suite).second;
    if (record.status != Status::failed || (is_retested && !record.wrong)) continue;
    failures.push_back(record);
    failures.back().outdated = record.run != records.front().run;
    if (record.wrong) return;
  }
}

// A run that saw only some GPUs numbers them in its own way, so its links' times have no peers.
// Their failures count, against the device that ran them.
void drop_partial_links(Member& member, const std::vector<Run>& runs) {
  const auto is_partial = [&](const Record& record) {
    return record.partner >= 0 && record.gpus_seen < member.info.gpu_count;
  };
  std::erase_if(member.records, is_partial);
  for (Record& failure : member.failures) {
    if (!is_partial(failure)) continue;
    const auto links =
        std::ranges::equal_range(member.records, failure.family, {}, &Record::family);
    const bool is_retested = !links.empty() && std::ranges::all_of(links, [&](const Record& link) {
      return link.status != Status::skipped && runs[link.run].age > runs[failure.run].age;
    });
    failure.partner = -1;
    failure.outdated = failure.outdated || is_retested;
    if (is_retested && !failure.wrong) failure.status = Status::ok;
  }
  std::erase_if(member.failures, [](const Record& each) { return each.status == Status::ok; });
}

std::vector<std::string> names_of(const Member& member) {
  const DeviceInfo& info = member.info;
  return {info.uuid, info.serial, member.host + "/" + info.id,
          member.host + "/" + info.pci_address};
}

}  // namespace

void keep_what_counts(Member& member, const std::vector<Run>& runs) {
  std::vector<Record>& records = member.records;
  std::ranges::stable_sort(records, [&](const Record& one, const Record& other) {
    return key_of(one) != key_of(other) ? key_of(one) < key_of(other)
                                        : runs[one.run].age > runs[other.run].age;
  });
  for (auto first = records.begin(); first != records.end();) {
    const auto last = std::ranges::upper_bound(first, records.end(), key_of(*first), {}, key_of);
    list_failures({first, last}, runs, member.failures);
    first = last;
  }
  records.erase(std::ranges::unique(records, {}, key_of).begin(), records.end());
  drop_partial_links(member, runs);
}

std::string clearing_name(const Member& member) {
  return member.info.uuid.empty() ? member.host + "/" + member.info.id : member.info.uuid;
}

void clear_failures(FleetResults& fleet, const std::vector<std::string>& devices) {
  std::map<std::string, bool> is_found;
  for (const std::string& name : devices) is_found[to_lower(name)] = false;
  std::size_t cleared = 0;
  std::string example;
  for (Member& member : fleet.members) {
    bool is_named = false;
    for (const std::string& name : names_of(member)) {
      const auto entry = is_found.find(to_lower(name));
      if (!name.empty() && entry != is_found.end()) is_named = entry->second = true;
    }
    cleared += std::erase_if(member.failures, [&](const Record& failure) {
      if (!failure.outdated || !(is_named || failure.case_cleared)) return false;
      example = fmt::format("{} on {} {}, of {}", fleet.texts[failure.id], member.host,
                            member.info.id, fleet.runs[failure.run].age.first);
      return true;
    });
  }
  for (const std::string& name : devices) {
    if (is_found[to_lower(name)]) continue;
    throw InputError({"--clear"},
                     fmt::format("no device of the fleet is called {}; give a UUID, a serial "
                                 "number, HOST/cuda:N or HOST/PCI-ADDRESS",
                                 in_quotes(name)));
  }
  if (cleared == 0) return;
  fleet.notes.push_back({"cleared", fmt::format("cleared {}; the last is {}",
                                                counted(cleared, "earlier failure"), example)});
}

}  // namespace gpubench::fleet
