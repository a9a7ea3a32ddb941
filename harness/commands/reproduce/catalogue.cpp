#include "commands/reproduce/catalogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "commands/reproduce/recipes.h"
#include "core/units.h"
#include "suite/yaml_tree.h"

namespace gpubench::reproduce {
namespace {

using yaml::Node;

// An entry may have these too, for all its claims.
constexpr auto kClaimKeys =
    names("label", "value", "convention", "method", "workload", "params", "measure", "assumed",
          "differences", "why_not_rerun", "library", "input_data", "clock_mhz", "power_limit_w");
constexpr auto kEntryKeys = names("name", "device", "matches", "source", "tool", "note", "claims");

// "55.43 GB/s", "708 TFLOP/s", "4.2 ms", "560 ns/load" or "434.0 cycles".
void read_value(const std::string& text, Claim& claim) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string number = text.substr(0, digits);
  std::string unit(trim(std::string_view(text).substr(digits)));
  if (number.empty() || unit.empty() || std::isalpha(static_cast<unsigned char>(unit[0])) == 0 ||
      unit.find_first_of("0123456789") != std::string::npos) {
    throw InputError(
        "expected digits and a unit, such as 55.4 GB/s, 708 TFLOP/s, 4.2 ms, 560 ns/load or 434 "
        "cycles, found " +
        in_quotes(text));
  }
  constexpr std::string_view kPerLoad = "/load";
  const bool per_load = unit.ends_with(kPerLoad);
  if (per_load) unit.resize(unit.size() - kPerLoad.size());
  if (unit == "cycles") {
    claim.quantity = &metrics::kCyclesPerLoad;
    claim.value = parse_real(number);
  } else if (to_lower(unit).find("flop") != std::string::npos) {
    claim.quantity = &metrics::kCompute;
    claim.value = parse_flops(text);
  } else if (unit.find('/') != std::string::npos) {
    claim.quantity = &metrics::kBandwidth;
    claim.value = parse_bandwidth(text);
  } else {
    claim.quantity = per_load ? &metrics::kSecondsPerLoad : &metrics::kLaunchTime;
    claim.value = parse_seconds(number + unit);
  }
  if (claim.value <= 0) throw InputError("a figure must be above zero");
  const std::size_t point = number.find('.');
  const auto decimals = point == std::string::npos ? 0 : number.size() - point - 1;
  claim.rounding = claim.value / parse_real(number) / std::pow(10.0, decimals) / 2;
  claim.printed = text;
}

std::string parse_entry_name(const std::string& text) {
  constexpr std::size_t kLongest = 100;
  if (trim(text).empty() || text.size() > kLongest) {
    throw InputError(fmt::format("a name must be text of 1 to {} bytes", kLongest));
  }
  return text;
}

class CatalogueReader {
 public:
  explicit CatalogueReader(const yaml::Document& document) : document_(document) {}

  [[nodiscard]] std::vector<Publication> read() const {
    Node root = document_.root();
    if (root.find("benchmarks") != nullptr) {
      document_.refuse(root, "this is a suite, which 'gpubench run' takes, and has no 'figures'");
    }
    // These keys only hold anchors.
    std::erase_if(root.entries, [](const yaml::Entry& entry) {
      return entry.key != nullptr && entry.key->text.starts_with("x-");
    });
    document_.expect_keys(root, names("kind", "figures"), "a catalogue");
    const Kind kind = document_.read(required(root, "kind"), "kind", [](const std::string& text) {
      return parse_enum<Kind>(text, "kind");
    });
    std::vector<Publication> entries;
    std::set<std::string> taken;
    for (const yaml::Entry& item : list(root, "figures")) {
      Publication entry = read_entry(*item.value);
      if (!taken.insert(entry.name).second) {
        document_.refuse(*item.value, "two figures have the name " + in_quotes(entry.name));
      }
      entry.kind = kind;
      entries.push_back(std::move(entry));
    }
    return entries;
  }

 private:
  // A claim while keys are still being added to it.
  struct Draft {
    Claim claim;
    Recipe recipe;
  };

  [[nodiscard]] const Node& required(const Node& owner, std::string_view key) const {
    const Node* node = owner.find(key);
    if (node == nullptr) document_.refuse(owner, fmt::format("'{}' is missing", key));
    return *node;
  }

  [[nodiscard]] const std::vector<yaml::Entry>& list(const Node& owner,
                                                     std::string_view key) const {
    const Node& node = required(owner, key);
    document_.expect(node, yaml::Kind::list, in_quotes(key));
    if (node.entries.empty()) document_.refuse(node, in_quotes(key) + " is empty");
    return node.entries;
  }

  [[nodiscard]] std::string text_of(const Node& node, std::string_view what) const {
    return document_.read(node, what,
                          [](const std::string& text) { return std::string(trim(text)); });
  }

  void read_text(const Node& owner, std::string_view key, std::string& text) const {
    if (const Node* node = owner.find(key)) text = text_of(*node, key);
  }

  // One phrase, or a list of them.
  void add_texts(const Node& owner, std::string_view key, std::vector<std::string>& texts) const {
    const Node* node = owner.find(key);
    if (node == nullptr) return;
    if (node->kind != yaml::Kind::list) texts.push_back(text_of(*node, key));
    for (const yaml::Entry& item : node->entries) texts.push_back(text_of(*item.value, key));
  }

  void add_settings(const Node& owner, std::string_view key,
                    std::map<std::string, std::string>& settings) const {
    const Node* node = owner.find(key);
    if (node == nullptr) return;
    document_.expect(*node, yaml::Kind::mapping, in_quotes(key));
    for (const yaml::Entry& entry : node->entries) {
      settings[entry.key->text] = text_of(*entry.value, entry.key->text);
    }
  }

  void read_positive(const Node& owner, std::string_view key, double scale,
                     std::optional<double>& number) const {
    const Node* node = owner.find(key);
    if (node == nullptr) return;
    number = scale * document_.read(*node, key, [](const std::string& text) {
      const double value = parse_real(text);
      if (value <= 0) throw InputError("it must be above zero");
      return value;
    });
  }

  void add_claim_keys(const Node& node, Draft& draft) const {
    Claim& claim = draft.claim;
    claim.line = node.line;
    read_text(node, "label", claim.label);
    read_text(node, "method", claim.method);
    read_text(node, "why_not_rerun", claim.why_not_rerun);
    read_text(node, "workload", draft.recipe.workload);
    read_text(node, "library", claim.conditions.library);
    read_text(node, "input_data", claim.conditions.input_data);
    read_positive(node, "clock_mhz", 1e6, claim.conditions.clock_hz);
    read_positive(node, "power_limit_w", 1, claim.conditions.power_limit_w);
    add_texts(node, "assumed", claim.assumed);
    add_texts(node, "differences", claim.differences);
    add_settings(node, "params", draft.recipe.params);
    add_settings(node, "measure", draft.recipe.measure);
    if (const Node* value = node.find("value")) {
      document_.read(*value, "value", [&](const std::string& text) { read_value(text, claim); });
    }
    if (const Node* convention = node.find("convention")) {
      claim.bytes_convention = document_.read(*convention, "convention", [](const auto& text) {
        return name_of(parse_enum<ByteConvention>(text, "convention"));
      });
    }
  }

  [[nodiscard]] Claim finish(const Node& node, Draft draft) const {
    Claim& claim = draft.claim;
    if (claim.printed.empty()) document_.refuse(node, "'value' is missing");
    if (is_bandwidth(claim) == claim.bytes_convention.empty()) {
      document_.refuse(node,
                       "a bandwidth needs a 'convention', payload, read_write or bus, and no other "
                       "figure has one");
    }
    if (claim.why_not_rerun.empty()) {
      if (draft.recipe.workload.empty()) {
        document_.refuse(node, "a figure needs a 'workload', or else 'why_not_rerun'");
      }
      insist_on_library(draft.recipe);
      if (is_arithmetic(claim) && claim.conditions.input_data.empty())
        claim.conditions.input_data = param_of(draft.recipe, kPatternParam);
      claim.recipes = {std::move(draft.recipe)};
    }
    if (claim.label.empty()) claim.label = "figure";
    return std::move(claim);
  }

  [[nodiscard]] Claim read_claim(const Node& node, Draft draft) const {
    document_.expect_keys(node, kClaimKeys, "a claim");
    add_claim_keys(node, draft);
    if (const Node* own = node.find("params"); own != nullptr && node.find("label") == nullptr) {
      std::string& label = draft.claim.label;
      for (const yaml::Entry& entry : own->entries) {
        label +=
            fmt::format("{}{}={}", label.empty() ? "" : " ", entry.key->text, entry.value->text);
      }
    }
    return finish(node, std::move(draft));
  }

  [[nodiscard]] Publication read_entry(const Node& node) const {
    std::vector<std::string_view> keys(kEntryKeys.begin(), kEntryKeys.end());
    keys.insert(keys.end(), kClaimKeys.begin(), kClaimKeys.end());
    document_.expect_keys(node, keys, "a figure");
    Publication entry;
    entry.name = document_.read(required(node, "name"), "name", parse_entry_name);
    read_text(node, "source", entry.source);
    read_text(node, "tool", entry.report.tool);
    add_texts(node, "matches", entry.matches);
    add_texts(node, "note", entry.report.notices);

    Draft shared;
    shared.claim.group = entry.name;
    read_text(node, "device", shared.claim.device);
    add_claim_keys(node, shared);
    std::vector<Claim>& claims = entry.report.claims;
    if (node.find("claims") == nullptr) {
      claims.push_back(finish(node, shared));
      return entry;
    }
    std::set<std::string> labels;
    for (const yaml::Entry& item : list(node, "claims")) {
      Claim claim = read_claim(*item.value, shared);
      if (!labels.insert(claim.label).second) {
        document_.refuse(*item.value, "two claims have the label " + in_quotes(claim.label));
      }
      claims.push_back(std::move(claim));
    }
    return entry;
  }

  const yaml::Document& document_;
};

}  // namespace

std::vector<Publication> parse_catalogue(std::string_view text, const std::string& origin) {
  const yaml::Document document(text, {printable(origin), 1, 1});
  return CatalogueReader(document).read();
}

std::vector<Publication> builtin_catalogue() {
  std::vector<Publication> entries;
  for (const CatalogueFile& file : catalogue_files()) {
    std::ranges::move(parse_catalogue(file.text, std::string(file.name)),
                      std::back_inserter(entries));
  }
  return entries;
}

bool is_for(const Publication& entry, std::string_view device_name) {
  return std::ranges::any_of(entry.matches, [&](const std::string& pattern) {
    return glob_matches(to_lower(pattern), to_lower(device_name));
  });
}

}  // namespace gpubench::reproduce
