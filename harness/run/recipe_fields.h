// A recipe as a worker is sent it.
#pragma once

#include "formats/json_fields.h"
#include "workload/recipe.h"

namespace gpubench {

template <>
inline constexpr auto kFields<Formula> =
    std::tuple(field("text", &Formula::text), field("where", &Formula::where));

template <>
inline constexpr auto kFields<Routine> =
    std::tuple(field("kind", &Routine::kind), field("path", &Routine::path),
               field("entry", &Routine::entry), field("grid", &Routine::grid),
               field("block", &Routine::block), field("shared_bytes", &Routine::shared_bytes));

template <>
inline constexpr auto kFields<TensorSource> =
    std::tuple(field("file", &TensorSource::file), field("tensor", &TensorSource::tensor));

template <>
inline constexpr auto kFields<InitialContents> = std::tuple(
    field("tensor", &InitialContents::tensor),
    field("distribution", &InitialContents::distribution), field("first", &InitialContents::first),
    field("second", &InitialContents::second), field("seed", &InitialContents::seed));

template <>
inline constexpr auto kFields<Argument> =
    std::tuple(field("name", &Argument::name), field("where", &Argument::where),
               field("type", &Argument::type), field("value", &Argument::value),
               field("shape", &Argument::shape), field("role", &Argument::role),
               field("init", &Argument::init), field("expected", &Argument::expected));

template <>
inline constexpr auto kFields<Macro> =
    std::tuple(field("name", &Macro::name), field("text", &Macro::text));

template <>
inline constexpr auto kFields<KernelRecipe> = std::tuple(
    field("routine", &KernelRecipe::routine), field("include", &KernelRecipe::include),
    field("options", &KernelRecipe::options), field("macros", &KernelRecipe::macros),
    field("args", &KernelRecipe::args), field("blocks_host", &KernelRecipe::blocks_host),
    field("reference", &KernelRecipe::reference), field("rtol", &KernelRecipe::rtol),
    field("atol", &KernelRecipe::atol), field("read_bytes", &KernelRecipe::read_bytes),
    field("written_bytes", &KernelRecipe::written_bytes),
    field("flop_count", &KernelRecipe::flop_count), field("variables", &KernelRecipe::variables),
    field("first_candidate", &KernelRecipe::first_candidate));

}  // namespace gpubench
