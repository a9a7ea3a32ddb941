#include "suite/recipe_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/units.h"
#include "suite/recipe_arguments.h"

namespace gpubench {
namespace {

using yaml::Kind;
using yaml::Node;

constexpr std::size_t kMostLaunches = 32;

constexpr auto kLaunchKeys = names("grid", "block", "cluster", "shared_bytes", "cooperative");
constexpr auto kCompilerKeys = names("compiler", "options", "macros");
constexpr auto kPythonKeys = names("arrays", "setup");
constexpr auto kEntryKeys = names("entry", "launches");
constexpr auto kKernelKeys =
    names("source", "image", "library", "python", "entry", "launches", "compiler", "include",
          "options", "macros", "arrays", "setup", "grid", "block", "cluster", "shared_bytes",
          "cooperative", "args", "globals", "check", "work", "blocks_host");
constexpr auto kReferenceKeys =
    names("source", "image", "library", "python", "arrays", "setup", "grid", "block", "cluster",
          "shared_bytes", "cooperative", "args");
constexpr const char* kNeedsCode = " needs a 'source', an 'image', a 'library' or 'python'";

const char* own_launches(CodeKind kind) {
  return kind == CodeKind::python ? "for a Python function, which does its own launches"
                                  : "for a library, which does its own launches";
}

// `changes`, with the keys of `kernel` that it leaves alone and that its kind of code can use.
Node overlay(const Node& kernel, Node changes) {
  const auto is_given = [&](std::string_view key) { return changes.given(key) != nullptr; };
  const bool has_code = std::ranges::any_of(kEnumNames<CodeKind>, is_given);
  const bool has_entry = std::ranges::any_of(kEntryKeys, is_given);
  const Node& code = has_code ? changes : kernel;
  const bool is_python = code.given("python") != nullptr;
  const bool is_function = is_python || code.given("library") != nullptr;
  const bool is_source = code.given("source") != nullptr;
  changes.kind = Kind::mapping;
  for (const yaml::Entry& entry : kernel.entries) {
    const auto is_among = [&](const auto& keys) {
      return std::ranges::count(keys, entry.key->text) != 0;
    };
    if (changes.find(entry.key->text) != nullptr || (has_code && is_among(kEnumNames<CodeKind>)) ||
        (has_entry && is_among(kEntryKeys)) || (is_function && is_among(kLaunchKeys)) ||
        (!is_source && is_among(kCompilerKeys)) || (!is_python && is_among(kPythonKeys)) ||
        (!is_source && !is_python && entry.key->text == "include"))
      continue;
    changes.entries.push_back(entry);
  }
  return changes;
}

double parse_tolerance(const std::string& text) {
  const double tolerance = parse_real(text);
  if (tolerance < 0) throw InputError("a tolerance cannot be negative");
  return tolerance;
}

class RecipeReader {
 public:
  // `shared` is the `kernel` that a variant changes, or null if this is no variant.
  RecipeReader(const yaml::Document& document, std::filesystem::path folder, const Node& benchmark,
               const Node* shared)
      : document_(document),
        values_(document, std::move(folder), benchmark, recipe_),
        shared_(shared) {}

  KernelRecipe read(const Node& kernel) && {
    const std::string what = shared_ != nullptr ? "this variant, or 'kernel'," : "'kernel'";
    if (!read_code(kernel, recipe_.routine)) {
      document_.refuse(kernel, what + kNeedsCode);
    }
    const std::vector<const Node*> args = read_arguments(values_, kernel, recipe_);
    for (const Parameter* each : recipe_.all_parameters()) passable_.insert(each->name);
    read_launches(kernel, what);
    recipe_.routine.templates = recipe_.routine.entries();
    read_compiler_settings(kernel, recipe_.routine);
    read_python_settings(kernel, kernel, recipe_.routine);
    recipe_.is_variant = shared_ != nullptr;
    if (const Node* check = document_.unless_null(kernel, "check"))
      read_check(*check, kernel, args);
    for (const Node* argument : args) {
      if (argument->given("expected") != nullptr && !has_expected_file_) {
        document_.refuse(*argument,
                         "'expected' names a tensor, so it needs 'check: {expected: FILE}'");
      }
    }
    if (const Node* work = kernel.given("work")) read_work(*work);
    forbid_idle_keys(kernel);
    if (const Node* blocks = kernel.given("blocks_host")) {
      recipe_.blocks_host = document_.read(*blocks, "blocks_host", parse_bool);
    }
    return std::move(recipe_);
  }

 private:
  // A variant's keys do not reach the reference.
  void forbid_idle_keys(const Node& kernel) const {
    const auto serves = [&](CodeKind kind) {
      return shared_ != nullptr ? recipe_.routine.kind == kind : recipe_.uses(kind);
    };
    if (!serves(CodeKind::source)) {
      values_.forbid(kernel, kCompilerKeys, "without a 'source' to compile");
      if (!serves(CodeKind::python))
        values_.forbid(kernel, names("include"), "without a 'source' to compile");
    }
    if (!serves(CodeKind::python)) values_.forbid(kernel, names("arrays"), "without 'python'");
    if (recipe_.routine.kind != CodeKind::python)
      values_.forbid(kernel, names("setup"), "without 'python'");
  }

  // Each function has a setup of its own, so only `owner` can give that.
  void read_python_settings(const Node& inherited, const Node& owner, Routine& routine) const {
    if (const Node* arrays = inherited.given("arrays")) {
      routine.arrays = document_.read(*arrays, "arrays", [](const std::string& word) {
        return parse_enum<Arrays>(word, "kind of array");
      });
    }
    const Node* setup = owner.given("setup");
    routine.setup = setup != nullptr ? values_.text(*setup, "setup") : "";
  }

  [[nodiscard]] bool names_module(const Node& node) const {
    const std::string text = values_.text(node, "python");
    return !text.ends_with(".py") && std::ranges::all_of(split(text, '.'), is_identifier);
  }

  bool read_code(const Node& owner, Routine& routine) const {
    bool found = false;
    for (const std::string_view key : kEnumNames<CodeKind>) {
      const Node* node = owner.given(key);
      if (node == nullptr) continue;
      if (found)
        document_.refuse(*node, "give only one of 'source', 'image', 'library' and 'python'");
      found = true;
      routine.kind = parse_enum<CodeKind>(key, "kind");
      const bool is_module = routine.kind == CodeKind::python && names_module(*node);
      routine.path = is_module ? values_.text(*node, key) : values_.path(*node, key);
      routine.folder = is_module ? values_.folder().string() : "";
    }
    return found;
  }

  // Each takes from `kernel` what it does not give.
  void read_launches(const Node& kernel, const std::string& what) {
    Routine& routine = recipe_.routine;
    const Node* sequence = kernel.given("launches");
    if (sequence == nullptr) {
      Launch& launch = routine.launches.emplace_back();
      launch.entry = values_.text(values_.required(kernel, "entry", what), "entry");
      read_grid(kernel, routine, launch);
      require_grid(kernel, routine, launch, shared_ != nullptr ? what : "a kernel");
      return;
    }
    values_.forbid(kernel, names("entry"), "beside 'launches', each of which has its own");
    if (routine.is_function())
      values_.forbid(kernel, names("launches"), own_launches(routine.kind));
    for (const Node* node : values_.limited_items(kernel, "launches", kMostLaunches)) {
      document_.expect_keys(
          *node, names("entry", "grid", "block", "cluster", "shared_bytes", "cooperative", "args"),
          "a launch");
      Launch& launch = routine.launches.emplace_back();
      launch.entry = values_.text(values_.required(*node, "entry", "a launch"), "entry");
      read_grid(kernel, routine, launch);
      read_grid(*node, routine, launch);
      require_grid(*node, routine, launch, "a launch");
      read_passed(*node, launch);
    }
    if (routine.launches.empty()) document_.refuse(*sequence, "'launches' is empty");
  }

  // What `owner` does not give stays as it is.
  void read_grid(const Node& owner, const Routine& routine, Launch& launch) {
    if (routine.is_function()) {
      values_.forbid(owner, kLaunchKeys, own_launches(routine.kind));
      return;
    }
    for (const auto& [key, extents] : {std::pair("grid", &launch.grid),
                                       {"block", &launch.block},
                                       {"cluster", &launch.cluster}}) {
      const Node* node = owner.given(key);
      if (node == nullptr) continue;
      *extents = values_.formulas(*node, key);
      if (extents->empty() || extents->size() > 3) {
        document_.refuse(*node, fmt::format("'{}' takes one to three extents", key));
      }
    }
    if (auto bytes = values_.formula_at(owner, "shared_bytes"))
      launch.shared_bytes = std::move(bytes);
    if (const Node* flag = owner.given("cooperative"))
      launch.cooperative = document_.read(*flag, "cooperative", parse_bool);
  }

  void require_grid(const Node& owner, const Routine& routine, const Launch& launch,
                    std::string_view what) const {
    if (routine.is_function() || (!launch.grid.empty() && !launch.block.empty())) return;
    document_.refuse(owner,
                     fmt::format("{} needs '{}'", what, launch.grid.empty() ? "grid" : "block"));
  }

  void read_passed(const Node& owner, Launch& launch) const {
    if (owner.given("args") == nullptr) return;
    launch.args.emplace();
    for (const Node* node : values_.limited_items(owner, "args", kMostArguments)) {
      const std::string& name =
          launch.args->emplace_back(values_.text(*node, "an argument's name"));
      if (passable_.contains(name)) continue;
      const std::vector<std::string_view> known(passable_.begin(), passable_.end());
      document_.refuse(*node, unknown_name("argument", name, known));
    }
  }

  void read_compiler_settings(const Node& kernel, Routine& routine) const {
    if (const Node* compiler = kernel.given("compiler")) {
      routine.compiler = document_.read(*compiler, "compiler", [](const std::string& word) {
        return parse_enum<CompilerChoice>(word, "compiler");
      });
    }
    for (const Node* folder : values_.limited_items(kernel, "include", kMostKernelNames)) {
      const std::string& added = routine.include.emplace_back(values_.path(*folder, "include"));
      if (std::error_code error; !std::filesystem::is_directory(added, error)) {
        document_.refuse(*folder, fmt::format("'{}' is not a folder", printable(added)));
      }
    }
    for (const Node* option : values_.limited_items(kernel, "options", kMostKernelNames)) {
      const std::string& added =
          routine.options.emplace_back(trim(values_.text(*option, "an option")));
      if (added.starts_with("-I") || added.starts_with("--include-path")) {
        document_.refuse(*option, "list folders under 'include', so that their files are watched");
      }
    }
    const Node* macros = kernel.given("macros");
    if (macros == nullptr) return;
    document_.expect(*macros, Kind::mapping, "'macros'");
    values_.check_size(*macros, "macros", kMostKernelNames);
    for (const auto& [key, value] : macros->entries) {
      if (!is_identifier(key->spelling())) {
        document_.refuse(*key, in_quotes(key->spelling()) + " cannot name a macro");
      }
      routine.macros.push_back(
          {key->spelling(), value->kind == Kind::nothing ? "1" : values_.text(*value, "a macro")});
    }
  }

  void read_check(const Node& node, const Node& kernel, const std::vector<const Node*>& args) {
    document_.expect_keys(
        node,
        names("reference", "expected", "rtol", "atol", "source", "image", "library", "python",
              "arrays", "setup", "grid", "block", "cluster", "shared_bytes", "cooperative", "args"),
        "'check'");
    const Node* reference = node.given("reference");
    const Node* expected = node.given("expected");
    if ((reference == nullptr) == (expected == nullptr)) {
      document_.refuse(node, "'check' needs one of 'reference' and 'expected'");
    }
    if (std::ranges::none_of(recipe_.args, &Argument::is_output)) {
      document_.refuse(
          node, "there is nothing to check: no buffer has the role 'out', 'inout' or 'return'");
    }
    if (const Node* rtol = node.given("rtol"))
      recipe_.rtol = document_.read(*rtol, "rtol", parse_tolerance);
    if (const Node* atol = node.given("atol"))
      recipe_.atol = document_.read(*atol, "atol", parse_tolerance);
    if (reference != nullptr) {
      recipe_.reference = read_reference(node, *reference, shared_ != nullptr ? *shared_ : kernel);
      recipe_.reference_is_apart = !in_same_file(*recipe_.reference, recipe_.routine);
      if (shared_ == nullptr && recipe_.is_own_reference())
        document_.refuse(*reference, "a kernel cannot be its own reference");
    } else if (expected != nullptr) {
      values_.forbid(node, kReferenceKeys, "without a 'reference'");
      expect_tensors(values_.path(*expected, "expected"), args);
    }
  }

  Routine read_reference(const Node& check, const Node& entry, const Node& kernel) {
    const std::string what =
        shared_ != nullptr ? "the reference takes nothing from a variant, so 'check' or 'kernel'"
                           : "the reference";
    Routine routine = shared_ == nullptr ? recipe_.routine : Routine();
    const Node whole = overlay(kernel, check);
    if (!read_code(whole, routine) && routine.path.empty())
      document_.refuse(check, what + kNeedsCode);
    if (shared_ != nullptr) read_compiler_settings(whole, routine);
    if (routine.kind != CodeKind::python) values_.forbid(check, kPythonKeys, "without 'python'");
    read_python_settings(whole, check, routine);
    Launch launch{.entry = values_.text(entry, "reference")};
    if (!routine.is_function()) read_grid(kernel, routine, launch);
    // A plain kernel seldom needs these, and with a grid of its own they might not fit.
    launch.cluster.clear();
    launch.cooperative = false;
    read_grid(check, routine, launch);
    require_grid(check, routine, launch, what);
    read_passed(check, launch);
    routine.launches = {std::move(launch)};
    return routine;
  }

  void expect_tensors(const std::string& file, const std::vector<const Node*>& args) {
    has_expected_file_ = true;
    for (std::size_t i = 0; i < args.size(); ++i) {
      Argument& argument = recipe_.args[i];
      if (!argument.is_output()) {
        values_.forbid(*args[i], names("expected"),
                       "unless the role is 'out', 'inout' or 'return'");
        continue;
      }
      const Node* name = args[i]->given("expected");
      const TensorSource source{file,
                                name != nullptr ? values_.text(*name, "expected") : argument.name};
      const std::optional<TensorSource> initial =
          argument.init ? argument.init->tensor : std::nullopt;
      if (initial && initial->file == file && initial->tensor == source.tensor) {
        document_.refuse(*args[i],
                         "this buffer starts as the tensor that it is checked against; name "
                         "another with 'expected'");
      }
      argument.expected = source;
    }
  }

  void read_work(const Node& node) {
    document_.expect_keys(node, names("read_bytes", "written_bytes", "flop_count"), "'work'");
    recipe_.read_bytes = values_.formula_at(node, "read_bytes");
    recipe_.written_bytes = values_.formula_at(node, "written_bytes");
    recipe_.flop_count = values_.formula_at(node, "flop_count");
  }

  const yaml::Document& document_;
  KernelRecipe recipe_;
  RecipeValues values_;
  const Node* shared_;
  std::set<std::string> passable_;  // The names of `args`, `globals` and their fields.
  bool has_expected_file_ = false;
};

}  // namespace

KernelRecipe read_recipe(const yaml::Document& document, const Node& benchmark, const Node& kernel,
                         const std::filesystem::path& folder) {
  document.expect_keys(kernel, kKernelKeys, "'kernel'");
  return RecipeReader(document, folder, benchmark, nullptr).read(kernel);
}

std::vector<KernelRecipe> read_recipes(const yaml::Document& document, const Node& benchmark,
                                       const Node& kernel, const Node& variants,
                                       const std::filesystem::path& folder) {
  constexpr auto kSharedKeys = names("args", "globals", "check", "work");
  document.expect_keys(kernel, kKernelKeys, "'kernel'");
  std::vector<std::string_view> own_keys;
  std::ranges::copy_if(kKernelKeys, std::back_inserter(own_keys), [&](std::string_view key) {
    return std::ranges::count(kSharedKeys, key) == 0;
  });
  std::vector<KernelRecipe> recipes;
  for (const auto& [name, changes] : variants.entries) {
    for (const auto& [key, value] : changes->entries) {
      if (key == nullptr || std::ranges::count(kSharedKeys, key->text) == 0) continue;
      document.refuse(*key, fmt::format("a variant cannot replace '{}': all must do the same work "
                                        "on the same inputs, and pass the same check",
                                        key->text));
    }
    const bool is_empty = changes->kind == Kind::nothing;
    if (!is_empty) document.expect_keys(*changes, own_keys, "a variant");
    recipes.push_back(RecipeReader(document, folder, benchmark, &kernel)
                          .read(overlay(kernel, is_empty ? *name : *changes)));
  }
  return recipes;
}

}  // namespace gpubench
