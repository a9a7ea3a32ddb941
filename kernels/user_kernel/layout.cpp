#include "kernels/user_kernel/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

#include "kernels/user_kernel/toolchain.h"

namespace gpubench::user_kernel {
namespace {

class SlotMaker {
 public:
  SlotMaker(const Params& params, const DeviceInfo& device) : params_(params), device_(device) {}

  [[nodiscard]] Slot make(const Argument& argument) const {
    Slot slot{.argument = &argument,
              .type = argument.type ? *argument.type : parse_type_name(params_.text("dtype"))};
    if (argument.value) {
      slot.value = element(*argument.value, slot.type);
      return slot;
    }
    constexpr std::int64_t kMostElements = std::int64_t{1} << 56U;
    for (const Formula& extent : argument.shape) {
      slot.shape.push_back(
          extent.whole(params_, device_, 1, kMostElements / static_cast<std::int64_t>(slot.count)));
      slot.count *= static_cast<std::size_t>(slot.shape.back());
    }
    if (argument.leading_dimension) {
      const std::int64_t columns = slot.shape.back();
      const std::int64_t rows = static_cast<std::int64_t>(slot.count) / columns;
      slot.shape.back() =
          argument.leading_dimension->whole(params_, device_, columns, kMostElements / rows);
      slot.padding = slot.shape.back() - columns;
      slot.count = rows * slot.shape.back();
    }
    slot.expected = filled(argument.expected);
    if (argument.init) {
      slot.initial = filled(argument.init->tensor);
      if (!slot.initial) slot.distribution = numbers_of(*argument.init, slot.type);
    }
    return slot;
  }

 private:
  [[nodiscard]] Number element(const Formula& formula, Dtype type) const {
    const Number value =
        formula.evaluate(params_, device_, is_floating(type) ? Division::real : Division::whole);
    if (!can_hold(type, value)) {
      formula.refuse(fmt::format("{} cannot hold {}", name_of(type), static_cast<double>(value)));
    }
    return value;
  }

  [[nodiscard]] std::optional<TensorSource> filled(
      const std::optional<TensorSource>& source) const {
    if (!source) return std::nullopt;
    return TensorSource{fill_in(source->file, params_), fill_in(source->tensor, params_)};
  }

  [[nodiscard]] std::array<Number, 2> numbers_of(const InitialContents& init, Dtype type) const {
    constexpr Number kIntegerBound = 100;
    constexpr Number kIntegerDeviation = 16;
    const bool real = is_floating(type);
    const bool uniform = init.distribution == Distribution::uniform;
    std::array<Number, 2> numbers{0, 1};
    if (!real && uniform) numbers[1] = type == Dtype::boolean ? 2 : kIntegerBound;
    if (!real && init.distribution == Distribution::normal) numbers[1] = kIntegerDeviation;
    if (init.first) numbers[0] = element(*init.first, type);
    if (init.second)
      numbers[1] = init.second->evaluate(params_, device_, real ? Division::real : Division::whole);
    const std::optional<Formula>& blamed = init.second ? init.second : init.first;
    if (!blamed) return numbers;
    if (uniform && numbers[1] <= numbers[0]) blamed->refuse("'high' must be above 'low'");
    // An integer's `high` is excluded, so it may be one too large for the type.
    if (!can_hold(real ? type : Dtype::int64, numbers[1]) ||
        (uniform && !real && !can_hold(type, numbers[1] - 1))) {
      blamed->refuse(
          fmt::format("{} does not suit {}", static_cast<double>(numbers[1]), name_of(type)));
    }
    return numbers;
  }

  const Params& params_;
  const DeviceInfo& device_;
};

}  // namespace

Slot Slot::without_padding() const {
  Slot dense = *this;
  if (padding == 0) return dense;
  dense.shape.back() -= static_cast<std::int64_t>(std::exchange(dense.padding, 0));
  dense.count = count / shape.back() * dense.shape.back();
  return dense;
}

bool Slot::is_drawn() const {
  if (!is_input() || !argument->init || initial || argument->init->is_fixed) return false;
  const Distribution kind = argument->init->distribution;
  return kind == Distribution::normal || kind == Distribution::uniform;
}

std::size_t Slot::spare_count() const {
  constexpr std::size_t kFewest = 8192;
  if (!is_drawn()) return 0;
  return std::bit_floor(std::max(count / 16, kFewest)) + (kSlideBytes / size_of(type));
}

std::size_t Slot::pool_bytes() const {
  return is_drawn() || is_restored() ? (count + spare_count()) * size_of(type) : 0;
}

std::vector<Slot> lay_out(const KernelRecipe& recipe, const Params& params,
                          const DeviceInfo& device) {
  std::vector<Slot> slots;
  slots.reserve(recipe.args.size());
  for (const Argument& argument : recipe.args)
    slots.push_back(SlotMaker(params, device).make(argument));
  return slots;
}

GridShape shape_of(const Launch& launch, const Params& params, const DeviceInfo& device) {
  constexpr std::int64_t kMostBlockThreads = 65'535;
  GridShape shape;
  for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) {
    const std::int64_t most = axis > 0 ? toolchain_of(device).most_grid_yz : INT_MAX;
    shape.grid.at(axis) = launch.grid[axis].whole(params, device, 1, most);
  }
  for (std::size_t axis = 0; axis < launch.block.size(); ++axis) {
    shape.block.at(axis) = launch.block[axis].whole(params, device, 1, kMostBlockThreads);
  }
  if (launch.shared_bytes)
    shape.shared_bytes = launch.shared_bytes->whole(params, device, 0, INT_MAX);
  if (!launch.cluster.empty()) shape.cluster = GridShape().grid;
  for (std::size_t axis = 0; shape.cluster && axis < launch.cluster.size(); ++axis)
    shape.cluster->at(axis) = launch.cluster[axis].whole(params, device, 1, INT_MAX);
  shape.cooperative = launch.cooperative;
  return shape;
}

std::int64_t offset_of(const Parameter& alias, const Slot& buffer, const Params& params,
                       const DeviceInfo& device) {
  const auto end = static_cast<std::int64_t>(buffer.count);
  return alias.offset ? alias.offset->whole(params, device, 0, end) : 0;
}

Shape box_of(const Parameter& tensor_map, const Params& params, const DeviceInfo& device) {
  Shape box;
  for (const Formula& extent : tensor_map.box)
    box.push_back(extent.whole(params, device, 1, INT_MAX));
  return box;
}

std::string fill_in(std::string text, const Params& params) {
  for (const auto& [name, value] : params) {
    const std::string mark = "{" + name + "}";
    const std::string replacement = to_text(value);
    for (std::size_t at = text.find(mark); at != std::string::npos;
         at = text.find(mark, at + replacement.size())) {
      text.replace(at, mark.size(), replacement);
    }
  }
  return text;
}

}  // namespace gpubench::user_kernel
