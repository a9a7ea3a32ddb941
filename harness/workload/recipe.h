// A user's kernel as the suite's `kernel:` describes it. A plain value, which a worker is sent.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workload/formula.h"

namespace gpubench {

enum class CodeKind : std::uint8_t { source, image, library, python };
enum class Arrays : std::uint8_t { automatic, torch, numpy, cupy, dlpack };
enum class CompilerChoice : std::uint8_t { automatic, nvrtc, nvcc, hiprtc, hipcc };
// Python returns a `returned` buffer. Other code is passed it, as if it were `out`.
enum class Role : std::uint8_t { in, out, inout, scratch, returned };
// The last three have fields. A `vector` is one such as float4, which the compiler aligns by its
// size.
enum class ParameterKind : std::uint8_t {
  argument,
  alias,
  null,
  tensor_map,
  structure,
  array,
  vector
};
enum class Distribution : std::uint8_t { normal, uniform, iota, constant };

template <>
inline constexpr auto kEnumNames<CodeKind> = names("source", "image", "library", "python");
template <>
inline constexpr auto kEnumNames<Arrays> = names("auto", "torch", "numpy", "cupy", "dlpack");
template <>
inline constexpr auto kEnumNames<CompilerChoice> =
    names("auto", "nvrtc", "nvcc", "hiprtc", "hipcc");
template <>
inline constexpr auto kEnumNames<Role> = names("in", "out", "inout", "scratch", "return");
template <>
inline constexpr auto kEnumNames<ParameterKind> =
    names("argument", "alias", "nullptr", "tensor_map", "struct", "array", "vector");
template <>
inline constexpr auto kEnumNames<Distribution> = names("normal", "uniform", "iota", "constant");

struct Macro {
  std::string name;
  std::string text;
};

// A kernel and its grid, or just a function.
struct Launch {
  std::string entry;
  std::vector<Formula> grid;
  std::vector<Formula> block;
  std::vector<Formula> cluster;
  std::optional<Formula> shared_bytes;
  bool cooperative = false;
  std::optional<std::vector<std::string>> args;  // By their names. If absent, all of `args`.
};

// Code, and the launches that are timed as one. Paths here are absolute.
struct Routine {
  CodeKind kind = CodeKind::source;
  std::string path;
  std::vector<Launch> launches;

  // How a source is compiled. A variant's settings must not reach the reference.
  CompilerChoice compiler = CompilerChoice::automatic;
  std::vector<std::string> include;
  std::vector<std::string> options;
  std::vector<Macro> macros;
  std::string templates;  // Entries whose template arguments a macro would break in this source.

  // Of Python, which also looks for modules in `include`.
  std::string folder;  // The suite's, if `path` is no file but the name of a module.
  Arrays arrays = Arrays::automatic;
  std::string setup;

  // It runs on the host, and does its own launches.
  [[nodiscard]] bool is_function() const {
    return kind == CodeKind::library || kind == CodeKind::python;
  }
  // "first" or "first + second".
  [[nodiscard]] std::string entries() const;
};

bool in_same_file(const Routine& one, const Routine& other);

struct TensorSource {
  std::string file;
  std::string tensor;
};

struct InitialContents {
  std::optional<TensorSource> tensor;  // In place of the rest.
  Distribution distribution = Distribution::normal;
  // The mean and the deviation, the bounds, the start and the step, or the value.
  std::optional<Formula> first;
  std::optional<Formula> second;
  std::uint64_t seed = 0;
  bool is_fixed = false;  // Random values that stay the same, as a model's weights do.
};

// A scalar or a buffer, wherever it is passed. A field is named as in "p.x".
struct Argument {
  std::string name;
  std::string where;
  std::optional<Dtype> type;     // Absent for the case's `dtype`.
  std::optional<Formula> value;  // Of a scalar. The rest is of a buffer.
  std::vector<Formula> shape;
  std::optional<Formula> leading_dimension;
  bool is_global = false;  // Its elements are those of a module's variable.
  Role role = Role::in;
  std::optional<InitialContents> init;
  std::optional<TensorSource> expected;

  [[nodiscard]] bool is_output() const { return role != Role::in && role != Role::scratch; }
};

// One entry of `args`, `globals` or `fields`: what a kernel finds in that place.
struct Parameter {
  std::string name;
  std::string where;
  ParameterKind kind = ParameterKind::argument;
  std::size_t argument = 0;       // The one that it holds, points into or maps.
  std::optional<Formula> offset;  // Into that buffer, in elements.

  std::size_t descendants = 0;  // So many after it in the list are fields of it, or of those.
  std::size_t alignment = 1;    // At least; its fields may need more.

  std::vector<Formula> box;
  std::int64_t swizzle_bytes = 0;
  std::int64_t l2_promotion_bytes = 0;

  [[nodiscard]] bool has_fields() const { return kind >= ParameterKind::structure; }
};

// A parameter, followed by its descendants.
using ParameterTree = std::vector<Parameter>;
using Subtree = std::span<const Parameter>;

struct KernelRecipe {
  Routine routine;
  std::vector<Argument> args;
  std::vector<ParameterTree> parameters;
  std::vector<ParameterTree> globals;
  bool blocks_host = false;
  bool is_variant = false;

  std::optional<Routine> reference;
  bool reference_is_apart = false;  // Its file holds no code under test.
  std::optional<double> rtol;
  std::optional<double> atol;

  std::optional<Formula> read_bytes;
  std::optional<Formula> written_bytes;
  std::optional<Formula> flop_count;

  std::vector<std::string> variables;  // Under `params`, `cases` and `tune`, as they are spelled.
  Params first_candidate;              // The first value of each key under `tune`.

  [[nodiscard]] std::vector<Subtree> passed_to(const Launch& launch) const;
  // With `globals` after them, unless the launch names its own.
  [[nodiscard]] std::vector<Subtree> passed_to_function(const Launch& launch) const;
  // Those of `parameters` and `globals`, with their fields.
  [[nodiscard]] std::vector<const Parameter*> all_parameters() const;
  [[nodiscard]] bool is_checked() const;
  [[nodiscard]] bool uses(CodeKind kind) const {
    return routine.kind == kind || (reference && reference->kind == kind);
  }
  [[nodiscard]] bool is_own_reference() const;
  [[nodiscard]] std::vector<const Formula*> formulas() const;
};

}  // namespace gpubench
