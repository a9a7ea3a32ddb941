#include "commands/reproduce/diagnosis.h"

#include <algorithm>

#include "commands/reproduce/distinct.h"

namespace gpubench::reproduce {
namespace {

// What one part of a sum showed is not excluded by another.
std::vector<Clue> clues_at(const Check& check, const Judgement& judgement, const ClaimPlace& place,
                           const Results& results) {
  Distinct<Clue> distinct;
  for (const std::size_t index : place.cases) {
    const Case& item = results.plan.cases[index];
    for (const Clue& clue :
         examine({check, judgement, place, item, results.measurement_of(index).rounds,
                  results.device_of(item), results.context})) {
      distinct.add(clue);
    }
  }
  const std::vector<Clue>& all = distinct.items();
  std::vector<Clue> kept;
  std::ranges::copy_if(all, std::back_inserter(kept), [&](const Clue& clue) {
    return clue.standing != CauseStatus::excluded ||
           std::ranges::all_of(all, [&](const Clue& other) {
             return other.topic != clue.topic || other.standing == CauseStatus::excluded;
           });
  });
  return kept;
}

using Signature = std::set<std::pair<CauseStatus, std::string>>;

Signature signature_of(std::span<const Clue> clues) {
  Signature signature;
  for (const Clue& clue : clues) {
    if (clue.standing != CauseStatus::conjecture) signature.emplace(clue.standing, clue.topic);
  }
  return signature;
}

}  // namespace

bool Diagnosis::is_unexplained() const {
  return std::ranges::count(clues, CauseStatus::observed, &Clue::standing) == 0;
}

std::vector<Diagnosis> diagnose(std::span<const Check> checks,
                                std::span<const Judgement> judgements, const Results& results) {
  struct Gathered {
    Distinct<std::size_t> checks;
    Distinct<std::string> places;
    Distinct<Clue> clues;
  };
  std::vector<Gathered> gathered;
  std::map<Signature, std::size_t> known;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    for (const ClaimPlace& place : judgements[i].places) {
      if (!place.falls_short) continue;
      const std::vector<Clue> clues = clues_at(checks[i], judgements[i], place, results);
      const auto [found, fresh] = known.try_emplace(signature_of(clues), gathered.size());
      Gathered& alike = fresh ? gathered.emplace_back() : gathered[found->second];
      alike.checks.add(i);
      alike.places.add(place.name());
      for (const Clue& clue : clues) alike.clues.add(clue);
    }
  }
  std::vector<Diagnosis> diagnoses;
  for (const Gathered& alike : gathered) {
    Diagnosis& diagnosis = diagnoses.emplace_back(
        Diagnosis{alike.checks.items(), alike.places.items(), alike.clues.items()});
    std::ranges::stable_sort(diagnosis.clues, {}, &Clue::standing);
  }
  return diagnoses;
}

}  // namespace gpubench::reproduce
