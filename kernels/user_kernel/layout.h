// A recipe with one case's values put in. Everything here throws InputError.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "core/safetensors.h"
#include "device/module.h"
#include "workload/recipe.h"

namespace gpubench::user_kernel {

// How far past its end a random input may be extended. See operand.h.
inline constexpr std::size_t kSlideBytes = std::size_t{128} << 10U;

// An argument of one case.
struct Slot {
  const Argument* argument = nullptr;
  Dtype type = Dtype::fp32;
  Number value = 0;  // Of a scalar.
  Shape shape;
  std::size_t count = 1;
  std::array<Number, 2> distribution{};  // As InitialContents, with the defaults.
  std::optional<TensorSource> initial;
  std::optional<TensorSource> expected;

  [[nodiscard]] bool is_buffer() const { return !argument->value; }
  [[nodiscard]] std::size_t bytes() const { return count * size_of(type); }
  // A launch may change it, and the next must find it as it was.
  [[nodiscard]] bool is_restored() const { return argument->init && argument->role != Role::in; }
  [[nodiscard]] bool is_input() const {
    return is_buffer() && (argument->role == Role::in || argument->role == Role::inout);
  }
  // It is random, so other values of its distribution are as good an input.
  [[nodiscard]] bool is_drawn() const;
  // Its address may change from one launch to the next.
  [[nodiscard]] bool slides() const { return is_drawn() && !is_restored(); }
  // The elements that are generated beyond `count`. Each draw is a window on them all.
  [[nodiscard]] std::size_t spare_count() const;
  // Of the copy on the device that it is drawn or restored from, if there is one.
  [[nodiscard]] std::size_t pool_bytes() const;
};

std::vector<Slot> lay_out(const KernelRecipe& recipe, const Params& params,
                          const DeviceInfo& device);
GridShape shape_of(const Routine& routine, const Params& params, const DeviceInfo& device);

// Replaces `{NAME}` in a path or an option.
std::string fill_in(std::string text, const Params& params);

}  // namespace gpubench::user_kernel
