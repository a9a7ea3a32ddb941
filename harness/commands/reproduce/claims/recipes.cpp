#include "commands/reproduce/claims/recipes.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"

namespace gpubench::claims {

std::map<std::string, std::string> Timing::measure() const {
  return {{"timer", timer},
          {"cache", cache},
          {"launch", "stream"},
          {"warmup", std::to_string(warmup)},
          {"samples", std::to_string(samples)},
          {"launches_per_sample", std::to_string(launches_per_sample)},
          {"statistic", statistic}};
}

std::string size_phrase(std::int64_t bytes) {
  const std::string text = exact_bytes(bytes);
  return is_digit(text.back()) ? counted(static_cast<std::size_t>(bytes), "byte") : text;
}

std::string host_memory_difference(std::string_view placement) {
  return fmt::format("the tool's host memory was {}, and the rerun's is on the GPU's", placement);
}

std::string Endpoint::name() const {
  if (!index) return is_gpu ? "GPU" : "host";
  return fmt::format("{} {}", is_gpu ? "GPU" : "CPU", *index);
}

Copy Copy::reversed() const {
  Copy reverse = *this;
  std::swap(reverse.from, reverse.to);
  return reverse;
}

Recipe Copy::recipe(const Timing& timing) const {
  Recipe recipe{.workload = "memcpy"};
  recipe.measure = timing.measure();
  auto& params = recipe.params;
  const auto pin = [&](const char* key, const Endpoint& place) {
    if (place.index) params[place.is_gpu ? key : "numa_node"] = std::to_string(*place.index);
  };
  params["bytes"] = exact_bytes(bytes);
  params["count"] = convention();
  pin("src", from);
  if (from != to) pin("dst", to);
  if (from.is_gpu || to.is_gpu) params["engine"] = engine == Engine::copy ? "copy" : "kernel";
  if (from.is_gpu != to.is_gpu) {
    params["direction"] = to.is_gpu ? "h2d" : "d2h";
    params["host_memory"] = "pinned";
  } else if (from == to) {
    params["direction"] = to.is_gpu ? "d2d" : "h2h";
  } else {
    params["direction"] = "peer";
    params["initiator"] = receiver_reads ? "dst" : "src";
  }
  if (traffic != Traffic::one_way) {
    params["bidirectional"] = "true";
    params["timed"] = traffic == Traffic::both_ways ? "all" : "one";
  }
  return recipe;
}

std::string Copy::label() const {
  if (from == to) return "within " + from.name();
  return fmt::format("{} {} {}", from.name(), traffic == Traffic::both_ways ? "and" : "to",
                     to.name());
}

}  // namespace gpubench::claims
