#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/shortfall_causes.h"

namespace gpubench::reproduce {
namespace {

// "NVIDIA A100-SXM4-40GB (rev 2)" is a100, sxm4 and 40gb.
std::set<std::string> words_of_model(std::string_view name) {
  std::string spaced;
  int depth = 0;
  for (const char c : to_lower(name)) {
    if (c == '(') ++depth;
    spaced += depth == 0 && std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : ' ';
    if (c == ')' && depth > 0) --depth;
  }
  const std::vector<std::string> pieces = split(spaced, ' ');
  std::set<std::string> words(pieces.begin(), pieces.end());
  for (const char* idle : {"", "nvidia", "tesla", "geforce", "amd", "instinct", "intel", "gpu"}) {
    words.erase(idle);
  }
  return words;
}

Cause model_cause(CauseStatus status, std::string text) {
  return {.status = status, .topic = "device_model", .text = std::move(text)};
}

Cause another_model(const std::string& theirs, const DeviceInfo& device) {
  return model_cause(CauseStatus::observed,
                     fmt::format("the claim is for another device model, {}, and this is {}",
                                 in_quotes(theirs), in_quotes(device.name)));
}

}  // namespace

bool is_of_another_pool(const Check& check, const DeviceInfo& device) {
  const auto is_ours = [&](const std::string& model) {
    return words_of_model(model) == words_of_model(device.name);
  };
  return std::ranges::any_of(check.other_models, is_ours) && !is_ours(check.first().device);
}

Cause compare_models(const Check& check, const DeviceInfo& device) {
  const Publication& publication = *check.publication;
  if (!publication.matches.empty() && !is_for(publication, device.name)) {
    const std::string& theirs = check.first().device;
    return another_model(theirs.empty() ? publication.matches.front() : theirs, device);
  }
  const std::set<std::string> ours = words_of_model(device.name);
  for (const Claim* claim : check.claims) {
    const std::set<std::string> theirs = words_of_model(claim->device);
    if (!publication.matches.empty() || theirs == ours) continue;
    if (theirs.empty()) return model_cause(CauseStatus::unknown, "the publisher's device model");
    if (!std::ranges::includes(ours, theirs)) return another_model(claim->device, device);
    // "H100" may be ours in fewer words, and "RTX 3090" is no "RTX 3090 Ti".
    return model_cause(CauseStatus::unknown,
                       fmt::format("whether {} is the same model as {}", in_quotes(claim->device),
                                   in_quotes(device.name)));
  }
  return model_cause(CauseStatus::excluded, "another device model");
}

}  // namespace gpubench::reproduce
