#include "commands/reproduce/diagnosis.h"

#include <algorithm>

#include "commands/reproduce/distinct.h"

namespace gpubench::reproduce {
namespace {

// What one part of a sum showed is not excluded by another.
std::vector<Cause> causes_at(const Check& check, const Judgement& judgement,
                             const ClaimPlace& place, const Results& results) {
  Distinct<Cause> distinct;
  for (const std::size_t index : place.cases) {
    const Case& item = results.plan.cases[index];
    for (const Cause& cause : find_causes(
             {check, judgement, place, item, results.measurement_of(index).rounds,
              results.device_of(item), results.context, results.measurement_of(index).counters})) {
      distinct.add(cause);
    }
  }
  const std::vector<Cause>& all = distinct.items;
  std::vector<Cause> kept;
  std::ranges::copy_if(all, std::back_inserter(kept), [&](const Cause& cause) {
    return cause.status != CauseStatus::excluded ||
           std::ranges::all_of(all, [&](const Cause& other) {
             return other.topic != cause.topic || other.status == CauseStatus::excluded;
           });
  });
  return kept;
}

using Signature = std::set<std::pair<CauseStatus, std::string>>;

Signature signature_of(std::span<const Cause> causes) {
  Signature signature;
  for (const Cause& cause : causes) {
    if (cause.status != CauseStatus::conjecture) signature.emplace(cause.status, cause.topic);
  }
  return signature;
}

}  // namespace

bool Diagnosis::is_unexplained() const {
  return std::ranges::count(causes, CauseStatus::observed, &Cause::status) == 0;
}

std::vector<Diagnosis> diagnose(std::span<const Check> checks,
                                std::span<const Judgement> judgements, const Results& results) {
  struct Gathered {
    Distinct<std::size_t> checks;
    Distinct<std::string> places;
    Distinct<Cause> causes;
  };
  std::vector<Gathered> gathered;
  std::map<Signature, std::size_t> known;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    for (const ClaimPlace& place : judgements[i].places) {
      if (!place.falls_short) continue;
      const std::vector<Cause> causes = causes_at(checks[i], judgements[i], place, results);
      const auto [found, fresh] = known.try_emplace(signature_of(causes), gathered.size());
      Gathered& alike = fresh ? gathered.emplace_back() : gathered[found->second];
      alike.checks.add(i);
      alike.places.add(place.name());
      for (const Cause& cause : causes) alike.causes.add(cause);
    }
  }
  std::vector<Diagnosis> diagnoses;
  for (const Gathered& alike : gathered) {
    Diagnosis& diagnosis = diagnoses.emplace_back(
        Diagnosis{alike.checks.items, alike.places.items, alike.causes.items});
    std::ranges::stable_sort(diagnosis.causes, {}, &Cause::status);
  }
  return diagnoses;
}

}  // namespace gpubench::reproduce
