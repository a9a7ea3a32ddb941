#include "suite/recipe_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include "core/units.h"

namespace gpubench {
namespace {

using yaml::Kind;
using yaml::Node;

class ArgumentReader {
 public:
  ArgumentReader(RecipeValues& values, KernelRecipe& recipe)
      : values_(values), document_(values.document()), recipe_(recipe) {}

  std::vector<const Node*> read(const Node& kernel) && {
    for (const Node* node : values_.limited_items(kernel, "args", kMostArguments))
      read_parameter(*node, "", recipe_.parameters.emplace_back());
    for (const Node* node : values_.limited_items(kernel, "globals", kMostArguments)) {
      ParameterTree& tree = recipe_.globals.emplace_back();
      read_parameter(*node, "", tree);
      if (tree.front().kind != ParameterKind::argument) continue;
      recipe_.args.back().is_global = !recipe_.args.back().value;
    }
    for (auto* list : {&recipe_.parameters, &recipe_.globals}) {
      for (Parameter& parameter : *list | std::views::join) find_target(parameter);
    }
    return std::move(nodes_);
  }

 private:
  void read_parameter(const Node& node, const std::string& prefix, ParameterTree& tree) {
    document_.expect_keys(
        node,
        names("name", "type", "value", "shape", "leading_dimension", "role", "init", "expected",
              "fields", "align", "alias", "offset", "buffer", "box", "swizzle", "l2_promotion"),
        "an argument");
    const std::string name =
        prefix + values_.text(values_.required(node, "name", "an argument"), "name");
    const std::size_t root = tree.size();
    add_parameter(node, name, tree);
    const std::string type =
        node.given("alias") != nullptr
            ? ""
            : values_.text(values_.required(node, "type", "an argument"), "type");
    if (type.empty()) {
      read_alias(node, tree[root]);
    } else if (to_lower(type) == "nullptr") {
      allow_only(node, {}, "for a null pointer");
      tree[root].kind = ParameterKind::null;
    } else if (to_lower(type) == "tensor_map") {
      if (root > 0) document_.refuse(node, "a tensor map cannot be a field of a struct");
      read_tensor_map(node, tree[root]);
    } else if (to_lower(type) == "struct") {
      read_struct(node, tree);
    } else if (node.given("value") != nullptr) {
      read_scalars(node, tree);
    } else {
      read_buffer(node, tree[root]);
    }
    tree[root].descendants = tree.size() - root - 1;
    if (const Node* align = node.given("align"))
      tree[root].alignment = document_.read(*align, "align", parse_alignment);
  }

  void add_parameter(const Node& node, const std::string& name, ParameterTree& tree) {
    if (!names_.insert(name).second)
      document_.refuse(node, "two arguments have the name " + in_quotes(name));
    if (names_.size() > kMostArguments) {
      document_.refuse(
          node, fmt::format("a kernel may have at most {} arguments and fields", kMostArguments));
    }
    tree.push_back({.name = name, .where = document_.where(node).text()});
  }

  // Besides those that any argument may have.
  void allow_only(const Node& node, const std::set<std::string_view>& keys,
                  std::string_view why) const {
    for (const yaml::Entry& entry : node.entries) {
      const std::string& key = entry.key->text;
      if (key != "name" && key != "type" && key != "align" && !keys.contains(key))
        values_.forbid(node, names(std::string_view(key)), why);
    }
  }

  static std::size_t parse_alignment(const std::string& text) {
    constexpr std::size_t kMost = 4096;
    const auto bytes = static_cast<std::size_t>(parse_count(text));
    if (std::has_single_bit(bytes) && bytes <= kMost) return bytes;
    throw InputError(fmt::format("'align' must be a power of two, up to {}", kMost));
  }

  void read_alias(const Node& node, Parameter& parameter) {
    allow_only(node, {"alias", "offset"}, "for an alias");
    values_.forbid(node, names("type"), "for an alias, which has its buffer's");
    parameter.kind = ParameterKind::alias;
    parameter.offset = values_.formula_at(node, "offset");
    targets_[parameter.name] = node.given("alias");
  }

  void read_tensor_map(const Node& node, Parameter& parameter) {
    allow_only(node, {"buffer", "box", "swizzle", "l2_promotion"}, "for a tensor map");
    parameter.kind = ParameterKind::tensor_map;
    parameter.box = values_.formulas(values_.required(node, "box", "a tensor map"), "box");
    targets_[parameter.name] = &values_.required(node, "buffer", "a tensor map");
    const auto bytes_at = [&](const char* key, std::span<const std::string_view> valid) {
      const auto parse = [&](const std::string& text) {
        return parse_count(valid[choose(text, valid, key)]);
      };
      return node.given(key) != nullptr ? document_.read(*node.given(key), key, parse) : 0;
    };
    parameter.swizzle_bytes = bytes_at("swizzle", names("0", "32", "64", "128"));
    parameter.l2_promotion_bytes = bytes_at("l2_promotion", names("0", "64", "128", "256"));
  }

  // The buffer may come later in the list.
  void find_target(Parameter& parameter) const {
    const auto target = targets_.find(parameter.name);
    if (target == targets_.end()) return;
    const std::string name = values_.text(*target->second, "a buffer's name");
    if (!buffers_.contains(name) || recipe_.args[buffers_.at(name)].is_global) {
      std::vector<std::string_view> known;
      for (const auto& [each, index] : buffers_) {
        if (!recipe_.args[index].is_global) known.push_back(each);
      }
      document_.refuse(*target->second, unknown_name("buffer", name, known));
    }
    parameter.argument = buffers_.at(name);
  }

  void read_struct(const Node& node, ParameterTree& tree) {
    allow_only(node, {"fields"}, "for a struct");
    tree.back().kind = ParameterKind::structure;
    const std::string prefix = tree.back().name + ".";
    for (const Node* field : items_of(&values_.required(node, "fields", "a struct")))
      read_parameter(*field, prefix, tree);
  }

  struct ElementType {
    std::optional<Dtype> type;  // Absent for the case's `dtype`.
    std::size_t lanes = 0;      // Of a vector.
  };

  ElementType read_type(const Node& node) {
    static constexpr auto kVectors =
        std::to_array<std::pair<std::string_view, Dtype>>({{"float", Dtype::fp32},
                                                           {"double", Dtype::fp64},
                                                           {"half", Dtype::fp16},
                                                           {"bfloat16", Dtype::bf16},
                                                           {"char", Dtype::int8},
                                                           {"uchar", Dtype::uint8},
                                                           {"short", Dtype::int16},
                                                           {"ushort", Dtype::uint16},
                                                           {"int", Dtype::int32},
                                                           {"uint", Dtype::uint32},
                                                           {"long", Dtype::int64},
                                                           {"ulong", Dtype::uint64},
                                                           {"longlong", Dtype::int64},
                                                           {"ulonglong", Dtype::uint64}});
    const std::string name = to_lower(node.text);
    if (name == "dtype") {
      values_.add_variable("dtype");
      return {};
    }
    if (name == "dim3") return {Dtype::uint32, 3};
    for (const auto& [stem, element] : kVectors) {
      for (std::size_t lanes = 1; lanes <= 4; ++lanes) {
        if (name == fmt::format("{}{}", stem, lanes)) return {element, lanes};
      }
    }
    return {document_.read(node, "type", parse_type_name)};
  }

  Argument& add_argument(const Node& node, Parameter& parameter, std::optional<Dtype> type) {
    parameter.argument = recipe_.args.size();
    nodes_.push_back(&node);
    return recipe_.args.emplace_back(
        Argument{.name = parameter.name, .where = parameter.where, .type = type});
  }

  // One, or a vector or an array of them.
  void read_scalars(const Node& node, ParameterTree& tree) {
    allow_only(node, {"value"}, "for a scalar, which has a 'value'");
    const auto [type, lanes] = read_type(*node.given("type"));
    const Node& given = *node.given("value");
    std::vector<Formula> formulas = values_.formulas(given, "value");
    if (lanes == 0 && given.kind != Kind::list) {
      add_argument(node, tree.back(), type).value = formulas.front();
      return;
    }
    if (given.kind != Kind::list) formulas.assign(lanes, Formula(formulas.front()));
    if (lanes > 0 && formulas.size() != lanes) {
      document_.refuse(given, fmt::format("{} takes one value for all its lanes, or a list of {}",
                                          node.given("type")->text, lanes));
    }
    if (formulas.empty()) document_.refuse(given, "an array needs at least one value");
    tree.back().kind = lanes > 0 ? ParameterKind::vector : ParameterKind::array;
    const std::string name = tree.back().name;
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      add_parameter(node, fmt::format("{}[{}]", name, i), tree);
      add_argument(node, tree.back(), type).value = std::move(formulas[i]);
    }
  }

  void read_buffer(const Node& node, Parameter& parameter) {
    const auto [type, lanes] = read_type(*node.given("type"));
    if (node.given("shape") == nullptr) {
      document_.refuse(
          node, "an argument needs a 'value' if it is a scalar, or a 'shape' if it is a buffer");
    }
    allow_only(node, {"shape", "leading_dimension", "role", "init", "expected"}, "for a buffer");
    Argument& argument = add_argument(node, parameter, type);
    buffers_[argument.name] = parameter.argument;
    argument.shape = values_.formulas(*node.given("shape"), "shape");
    if (lanes > 1) {
      values_.forbid(node, names("leading_dimension"), "for vectors; give their elements' type");
      argument.shape.push_back({std::to_string(lanes), argument.where});
    }
    if (argument.shape.size() < 2)
      values_.forbid(node, names("leading_dimension"), "unless the shape has rows");
    argument.leading_dimension = values_.formula_at(node, "leading_dimension");
    argument.role =
        document_.read(values_.required(node, "role", "a buffer"), "role",
                       [](const std::string& word) { return parse_enum<Role>(word, "role"); });
    if (argument.role == Role::returned)
      values_.forbid(node, names("init"), "for a buffer that is returned");
    if (const Node* init = node.given("init")) {
      argument.init = read_contents(*init, argument.name);
    } else if (argument.role == Role::in || argument.role == Role::inout) {
      document_.refuse(
          node, "a buffer that is read needs an 'init', such as normal, uniform, zeros or a file");
    }
  }

  InitialContents read_contents(const Node& node, const std::string& name) {
    InitialContents contents;
    if (node.kind == Kind::mapping) {
      if (node.given("file") == nullptr) return read_distribution(node);
      document_.expect_keys(node, names("file", "tensor"), "'init'");
      const Node* tensor = node.given("tensor");
      contents.tensor = {values_.path(*node.given("file"), "file"),
                         tensor != nullptr ? values_.text(*tensor, "tensor") : name};
      return contents;
    }
    const std::string word = to_lower(values_.text(node, "init"));
    const std::optional<Distribution> known = find_enum<Distribution>(word);
    if (word.ends_with(".safetensors")) {
      contents.tensor = {values_.path(node, "init"), name};
    } else if (known) {
      contents.distribution = *known;
    } else if (word == "zeros" || word == "ones") {
      contents.distribution = Distribution::constant;
      contents.first = {word == "ones" ? "1" : "0", document_.where(node).text()};
    } else if (is_identifier(word) && !values_.has_variable(node.text)) {
      document_.refuse(node, unknown_name("init", node.text,
                                          names("normal", "uniform", "iota", "zeros", "ones")));
    } else {
      contents.distribution = Distribution::constant;
      contents.first = values_.formula(node, "init");
    }
    return contents;
  }

  InitialContents read_distribution(const Node& node) {
    constexpr std::array kKeys{names("mean", "std"), names("low", "high"), names("start", "step"),
                               names("value", "value")};
    InitialContents contents;
    contents.distribution = document_.read(
        values_.required(node, "distribution", "an 'init' without a 'file'"), "distribution",
        [](const std::string& word) { return parse_enum<Distribution>(word, "distribution"); });
    const auto [first, second] = kKeys.at(static_cast<std::size_t>(contents.distribution));
    document_.expect_keys(node, names("distribution", "seed", "fixed", first, second), "'init'");
    contents.first = values_.formula_at(node, first);
    contents.second = values_.formula_at(node, second);
    if (const Node* seed = node.given("seed"))
      contents.seed = document_.read(*seed, "seed", parse_count);
    if (const Node* fixed = node.given("fixed"))
      contents.is_fixed = document_.read(*fixed, "fixed", parse_bool);
    return contents;
  }

  RecipeValues& values_;
  const yaml::Document& document_;
  KernelRecipe& recipe_;
  std::vector<const Node*> nodes_;
  std::set<std::string> names_;
  std::map<std::string, std::size_t> buffers_;  // Their places in `args`.
  std::map<std::string, const Node*> targets_;  // The buffer that an alias or a tensor map names.
};

}  // namespace

std::vector<const Node*> read_arguments(RecipeValues& values, const Node& kernel,
                                        KernelRecipe& recipe) {
  return ArgumentReader(values, recipe).read(kernel);
}

}  // namespace gpubench
