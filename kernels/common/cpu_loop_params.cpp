#include "kernels/common/cpu_loop_params.h"

#include <algorithm>
#include <array>

namespace gpubench {
namespace {

constexpr auto kLoopParams = names("stores", "strands", "prefetch");

constexpr std::array<CpuLoop, 7> kCpuLoops{{{true, 1, 0},
                                            {true, 2, 0},
                                            {true, 1, 1024},
                                            {true, 2, 1024},
                                            {true, 1, 4096},
                                            {false, 1, 0},
                                            {false, 2, 1024}}};

// The loop's values, except where `params` has its own or has dropped the parameter.
Params agreeing_with(const Params& params, CpuLoop loop) {
  Params values{{"stores", loop.around_cache ? "streaming" : "cached"},
                {"strands", static_cast<std::int64_t>(loop.strands)},
                {"prefetch", static_cast<std::int64_t>(loop.prefetch_bytes)}};
  for (const std::string_view name : kLoopParams) {
    if (!params.has(name)) {
      values.erase(name);
    } else if (!params.is(name, kAuto)) {
      values.set(name, *params.find(name));
    }
  }
  return values;
}

}  // namespace

std::vector<ParamSpec> with_loop_params(std::vector<ParamSpec> own) {
  own.insert(
      own.end(),
      {{.name = "stores",
        .type = ParamType::choice,
        .fallback = kAuto,
        .help = "For our CPU kernel: streaming stores go around the cache; auto is searched",
        .choices = {kAuto, "cached", "streaming"},
        .is_method = true},
       {.name = "strands",
        .fallback = kAuto,
        .help = "For our CPU kernel: places that a thread works at in turn; auto is searched",
        .most = 16,
        .is_method = true},
       {.name = "prefetch",
        .type = ParamType::bytes,
        .fallback = kAuto,
        .help = "For our CPU kernel: how far ahead it asks for input; auto is searched",
        .least = 0,
        .most = 1 << 20,
        .is_method = true}});
  return own;
}

void drop_loop(Params& params) {
  for (const std::string_view name : kLoopParams) params.erase(name);
}

void prefer_plain_loop(Params& params) { params.update(agreeing_with(params, {})); }

std::vector<Params> loops_for(const Params& params) {
  std::vector<Params> loops;
  if (std::ranges::none_of(kLoopParams, [&](auto name) { return params.is(name, kAuto); })) {
    return loops;
  }
  for (const CpuLoop& candidate : kCpuLoops) {
    Params loop = agreeing_with(params, candidate);
    if (std::ranges::count(loops, loop) == 0) loops.push_back(std::move(loop));
  }
  return loops;
}

CpuLoop loop_of(const Params& params) {
  return {.around_cache = params.is("stores", "streaming"),
          .strands = static_cast<std::size_t>(params.integer("strands")),
          .prefetch_bytes = static_cast<std::size_t>(params.integer("prefetch"))};
}

}  // namespace gpubench
