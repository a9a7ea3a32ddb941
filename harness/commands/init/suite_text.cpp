#include "commands/init/suite_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/errors.h"
#include "core/legible.h"
#include "core/text.h"
#include "suite/marks.h"
#include "suite/shipped.h"
#include "workload/case_hashes.h"
#include "workload/schema.h"

namespace gpubench::init {
namespace {

constexpr std::size_t kLineWidth = 100;

std::string schema_line() {
  return fmt::format("# yaml-language-server: $schema={}\n",
                     legible((shipped_folder() / "schemas/suite.schema.json").string()));
}

// Wrapped at spaces.
std::string comment(std::size_t indent, std::string_view text) {
  const std::string start = std::string(indent, ' ') + '#';
  std::string lines;
  std::string line = start;
  for (const std::string& word : split(legible(text), ' ')) {
    if (line != start && line.size() + word.size() >= kLineWidth)
      lines += std::exchange(line, start) + '\n';
    line += ' ' + word;
  }
  return lines + line + '\n';
}

// Quoted unless every reader of YAML takes it for that text. Within { }, it must have no comma.
std::string yaml_text(std::string_view text) {
  if (!is_utf8(text))
    throw InputError(fmt::format("a suite cannot hold '{}', which is not UTF-8", legible(text)));
  constexpr auto kNotText = names("null", "true", "false", "yes", "no", "on", "off");
  const auto is_plain = [](char c) {
    return is_word(c) || std::string_view("./-<>,: ").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain) &&
      ((is_word(text.front()) && !is_digit(text.front())) || text.starts_with('/') ||
       text.starts_with("../")) &&
      text.back() != ' ' && text.back() != ':' && text.find(": ") == std::string_view::npos &&
      std::ranges::count(kNotText, to_lower(text)) == 0)
    return std::string(text);
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const auto code = static_cast<unsigned char>(c);
    quoted += code < ' ' || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return quoted + '"';
}

// Names that differ by more than letter case.
class UniqueNames {
 public:
  UniqueNames(std::initializer_list<std::string_view> reserved = {}) {
    for (const std::string_view name : reserved) uses_[to_lower(name)] = 1;
  }

  std::string add(const std::string& wanted) {
    const int uses = ++uses_[to_lower(wanted)];
    return uses == 1 ? wanted : add(fmt::format("{}_{}", wanted, uses));
  }

 private:
  std::map<std::string, int> uses_;
};

// Those of the template, and DTYPE, that arguments have behind so many pointers.
std::set<std::string> type_parameters(const Signature& kernel, int pointers) {
  std::set<std::string> found;
  for (const KernelParameter& each : kernel.parameters.value_or(std::vector<KernelParameter>())) {
    if (!each.type.parameter.empty() && each.type.pointers == pointers)
      found.insert(each.type.parameter);
  }
  return found;
}

// The one type that a suite's `dtype` can stand for. Empty if there is none, or several.
std::string dtype_parameter(const Signature& kernel) {
  const std::set<std::string> of_buffers = type_parameters(kernel, 1);
  const std::set<std::string> of_scalars = type_parameters(kernel, 0);
  if (of_buffers.contains(kDtypeMacro) || of_scalars.contains(kDtypeMacro)) return kDtypeMacro;
  const std::set<std::string>& candidates = of_buffers.empty() ? of_scalars : of_buffers;
  return candidates.size() == 1 ? *candidates.begin() : "";
}

// Kernels with the same key can be launched with the same `args`.
std::string arguments_key(const Signature& kernel) {
  if (!kernel.parameters) return kernel.entry;
  std::string key;
  for (const KernelParameter& each : *kernel.parameters) {
    const CppType& type = each.type;
    key += fmt::format("{} {} {} {},", type.element ? name_of(*type.element) : "", type.lanes,
                       type.pointers, type.doubt);
  }
  return key;
}

class BenchmarkWriter {
 public:
  explicit BenchmarkWriter(const Signature& kernel)
      : kernel_(kernel), dtype_(dtype_parameter(kernel)) {}

  std::string write(const SuiteDraft& draft, const std::string& name,
                    const std::vector<std::string>& references) && {
    const std::string entry = entry_with_variables();
    const std::string args = arguments();
    std::string text = comment(2, joined({kernel_.place, describe(kernel_)}, ": "));
    text += fmt::format("  - name: {}\n    workload: kernel\n", yaml_text(name));
    for (const std::string& obstacle : kernel_.obstacles) text += comment(4, obstacle);
    if (!kernel_.obstacles.empty())
      text += fmt::format("    description: {}  # Delete this line to run it anyway.\n", kMark);
    for (const std::string& note : notes_) text += comment(4, note);
    text += fmt::format("    params: {{{}}}\n", fmt::join(variables_, ", "));
    text += fmt::format("    kernel:\n      {}: {}\n", name_of(draft.kind), yaml_text(draft.code));
    if (!draft.include.empty()) text += "      include:\n";
    for (const std::string& folder : draft.include)
      text += fmt::format("        - {}\n", yaml_text(folder));
    text += fmt::format("      entry: {}\n", yaml_text(entry));
    text += fmt::format("      grid: {0}\n      block: {0}\n", kMark);
    if (kernel_.dynamic_shared != DynamicShared::unused) {
      text += fmt::format("      shared_bytes: {}  # {}\n", kMark,
                          kernel_.dynamic_shared == DynamicShared::used
                              ? "The kernel uses extern __shared__ memory."
                              : "0, unless the kernel uses extern __shared__ memory.");
    }
    text += args;
    if (!references.empty())
      text += comment(6, fmt::format("These take the same types: {}", fmt::join(references, ", ")));
    return text + fmt::format("      check: {{reference: {}}}\n", kMark);
  }

 private:
  std::string add_variable(const std::string& wanted, std::string_view value) {
    const std::string name = variable_names_.add(is_identifier(wanted) ? wanted : "variable");
    variables_.push_back(fmt::format("{}: {}", yaml_text(name), value));
    return name;
  }

  std::string entry_with_variables() {
    if (dtype_ == kDtypeMacro) variables_.emplace_back("dtype: fp32");
    // The compiler works out the last defaults, which may depend on the other arguments.
    std::span<const TemplateParameter> given = kernel_.templates;
    while (!given.empty() && given.back().has_default && !is_dtype(given.back()) &&
           (given.back().value.empty() || given.back().name.empty() || given.back().is_type))
      given = given.first(given.size() - 1);
    std::vector<std::string> arguments;
    for (const TemplateParameter& each : given) arguments.push_back(template_argument(each));
    return kernel_.templates.empty()
               ? kernel_.entry
               : fmt::format("{}<{}>", kernel_.entry, fmt::join(arguments, ", "));
  }

  [[nodiscard]] bool is_dtype(const TemplateParameter& parameter) const {
    return !dtype_.empty() && parameter.name == dtype_;
  }

  std::string template_argument(const TemplateParameter& parameter) {
    if (is_dtype(parameter)) {
      // A type that is only passed by value may as well be a functor or a struct.
      const std::string_view usual = type_parameters(kernel_, 1).empty() ? kMark : "fp32";
      notes_.push_back(fmt::format("dtype is {}: a number type such as fp32 or int32, or a list.",
                                   parameter.name));
      variables_.push_back(
          fmt::format("dtype: {}", parameter.value.empty() ? usual : parameter.value));
      return "dtype";
    }
    const bool has_value = !parameter.value.empty() && !parameter.is_type;
    std::string name = add_variable(parameter.name, has_value ? parameter.value : kMark);
    if (parameter.is_type || name != parameter.name || (parameter.has_default && !has_value)) {
      notes_.push_back(
          fmt::format("{} is the template's '{}', as C++ spells it.", name, parameter.declaration));
    }
    return name;
  }

  std::string arguments() {
    if (!kernel_.parameters)
      return fmt::format("      args: {}  # The image does not list them.\n", kMark);
    std::string text = kernel_.parameters->empty() ? "      args: []\n" : "      args:\n";
    int number = 0;
    for (const KernelParameter& each : *kernel_.parameters) {
      ++number;
      text += argument(
          each, argument_names_.add(each.name.empty() ? fmt::format("arg{}", number) : each.name),
          8);
    }
    if (kernel_.unset_variable.empty()) return text;
    text += comment(
        6, fmt::format("The kernel uses the device variable {}, and perhaps others. List each "
                       "like an argument, since they are otherwise zeros.",
                       kernel_.unset_variable));
    return text + fmt::format("      globals: {}\n", kMark);
  }

  std::string argument(const KernelParameter& parameter, const std::string& name,
                       std::size_t indent) {
    const CppType& type = parameter.type;
    const std::string margin(indent, ' ');
    if (type.fields && type.pointers == 0 && type.array_length.empty()) {
      std::string text = fmt::format("{0}- name: {1}\n{0}  type: struct\n{0}  fields:{2}\n", margin,
                                     yaml_text(name), type.fields->empty() ? " []" : "");
      for (const KernelParameter& field : *type.fields)
        text += argument(field, field.name, indent + 4);
      return text;
    }
    const std::string doubt = doubt_about(type);
    std::string text =
        doubt.empty() ? "" : comment(indent, fmt::format("{}: {}.", parameter.declaration, doubt));
    std::string_view spelled = type.element ? name_of(*type.element) : "dtype";
    if (type.lanes > 1 && type.pointers == 0) spelled = type.vector_name;
    if (!doubt.empty()) spelled = kMark;
    std::string keys = fmt::format("value: [{}]", kMark);
    if (!type.array_length.empty()) {
      text += comment(indent, fmt::format("{} is an array of {}.", name, type.array_length));
    } else {
      keys = type.pointers > 0 ? buffer_keys(type, doubt.empty())
                               : scalar_keys(name, type, doubt.empty());
    }
    return text +
           fmt::format("{}- {{name: {}, type: {}, {}}}\n", margin, yaml_text(name), spelled, keys);
  }

  // Empty if a suite can name the type.
  [[nodiscard]] std::string doubt_about(const CppType& type) const {
    if (!type.doubt.empty()) return type.doubt;
    if (type.pointers > 1) return "suites cannot describe a buffer of pointers";
    if (!type.array_length.empty() && (type.pointers > 0 || type.lanes > 1))
      return "it is an array, so list each of its elements as a field";
    if (type.element || type.parameter == dtype_) return "";
    return "its type must match the template's " + type.parameter;
  }

  static std::string buffer_keys(const CppType& type, bool is_known) {
    const std::string shape = is_known && type.lanes > 1
                                  ? fmt::format("shape: [{}, {}]", kMark, type.lanes)
                                  : fmt::format("shape: [{}]", kMark);
    if (!type.is_const || type.pointers > 1) return fmt::format("{}, role: {}", shape, kMark);
    // Integers may be indices, which random values would put out of range.
    const bool is_real = is_known && (!type.element || is_floating(*type.element));
    return fmt::format("{}, role: in, init: {}", shape, is_real ? "normal" : kMark);
  }

  // An integer is often a size, which shapes and the grid will need.
  std::string scalar_keys(const std::string& name, const CppType& type, bool is_known) {
    const bool is_integer = is_known && type.lanes == 1 && type.element &&
                            !is_floating(*type.element) && type.element != Dtype::boolean;
    return "value: " + (is_integer ? yaml_text(add_variable(name, kMark)) : std::string(kMark));
  }

  const Signature& kernel_;
  std::string dtype_;
  std::vector<std::string> variables_;
  std::vector<std::string> notes_;
  UniqueNames variable_names_{"dtype",    kVariantParam,   kDataHash,       kProblemHash,
                              kCheckHash, kDeviceFacts[0], kDeviceFacts[1], kMark,
                              "ceil_div", "round_up",      "min",           "max"};
  UniqueNames argument_names_{kMark};
};

constexpr std::string_view kInstructions = R"(#
# Replace each {0}, and delete the benchmarks that you do not want.
#   params  Values such as 1000 or 16Mi, or lists of them. Add variables of your own here.
#   grid    Blocks, as a formula such as ceil_div(n, 256), or a list of up to three.
#   block   Threads in each block, in the same way.
#   type    Such as fp32 or int64. A scalar has a 'value', and a pointer a 'shape' and a 'role'.
#   shape   Elements, such as [n] or [rows, columns].
#   role    out if the kernel only writes the buffer. If it reads it, in or inout, and add
#           'init: normal' (or uniform, zeros, iota, or a .safetensors file).
#   check   A simple kernel that takes the same arguments and computes the right answer. Add
#           'source', 'grid' or 'block' if its own differ. Without this line, results are unverified.
# For rates, add 'work: {{read_bytes: 4 * n, written_bytes: 4 * n, flop_count: n}}' beside 'check'.
)";

constexpr std::string_view kStarter = R"(#
# Each combination of a benchmark's 'params' is one case. 'gpubench workloads' lists every
# parameter, and 'gpubench init FILE' writes a suite for a kernel of your own.
benchmarks:
  # Copies within the device's memory.
  - name: copy
    workload: memcpy
    params: {bytes: [1MiB, 64MiB]}
  # Copies to and from the host.
  - name: host_link
    workload: memcpy
    params: {bytes: 16MiB, direction: [h2d, d2h]}
  # Filling memory.
  - workload: memset
    params: {bytes: 64MiB}
  # STREAM's bandwidth. To measure memory, choose a size far larger than the caches.
  - workload: stream
    params: {op: triad, bytes: 256MiB}
  # The time of one dependent load, in a small and a large buffer.
  - workload: cache_latency
    params: {bytes: [16KiB, 64MiB]}
  # The cost of launching a kernel.
  - workload: launch_latency
  # A recurrent layer. A device that lacks a dtype runs a substitute, which is marked.
  - workload: rnn_relu
    params: {seq_len: 32, batch: 16, hidden_size: 256, dtype: [fp32, fp16]}
  # Looking up embeddings through a cache.
  - workload: cache_lookup
    params: {tables: 2, rows: 50k, dim: 64, batch: 256}
  # A product of matrices, by the vendor's library if that is found.
  - workload: gemm
    params: {m: 512}
  # An all-reduce over all the GPUs. It is skipped with fewer than two.
  - workload: collective
    params: {bytes: 64MiB}
)";

}  // namespace

std::string describe(const Signature& kernel) {
  const auto declarations = [](const auto& parameters) {
    std::vector<std::string> all;
    all.reserve(parameters.size());
    for (const auto& each : parameters) all.push_back(each.declaration);
    return joined(all);
  };
  std::string text = kernel.name;
  if (!kernel.templates.empty()) text += "<" + declarations(kernel.templates) + ">";
  return kernel.parameters ? text + "(" + declarations(*kernel.parameters) + ")" : text;
}

std::string kernel_suite(const SuiteDraft& draft) {
  constexpr std::size_t kMostReferences = 6;
  constexpr std::size_t kLongestName = 100;
  std::map<std::string, std::vector<const Signature*>> alike;
  for (const Signature& kernel : draft.kernels) {
    std::vector<const Signature*>& group = alike[arguments_key(kernel)];
    if (group.size() < kMostReferences) group.push_back(&kernel);
  }
  std::string text = schema_line() + fmt::format(kInstructions, kMark);
  for (const std::string& gap : draft.gaps) text += comment(0, "init " + gap + ".");
  text += "benchmarks:";
  UniqueNames benchmark_names{kMark};
  for (const Signature* kernel : draft.chosen) {
    std::vector<std::string> references;
    for (const Signature* other : alike[arguments_key(*kernel)]) {
      if (other->entry != kernel->entry)
        references.push_back(other->entry + (other->templates.empty() ? "" : "<...>"));
    }
    std::string name = kernel->name.substr(0, kernel->name.find('<'));
    if (name.empty() || name.size() > kLongestName) name = "kernel";
    text += '\n' + BenchmarkWriter(*kernel).write(draft, benchmark_names.add(name), references);
  }
  return text;
}

std::string starter_suite() { return schema_line().append(kStarter); }

}  // namespace gpubench::init
