#include "kernels/collective/exchange.h"

#include "core/text.h"

namespace gpubench::collective {

Exchange Exchange::from(const Params& params) {
  constexpr std::int64_t kPartAlignment = 16;
  Exchange exchange{.op = params.choice<Op>("op"),
                    .dtype = params.choice<Dtype>("dtype"),
                    .is_in_place = params.flag("in_place")};
  for (const std::string& gpu : split(params.text("gpus"), ','))
    exchange.gpus.push_back(std::stoi(gpu));
  const auto width = static_cast<std::int64_t>(size_of(exchange.dtype));
  const std::int64_t step = exchange.has_parts() ? kPartAlignment * exchange.ranks() : width;
  exchange.count = params.integer("bytes") / step * step / width;
  return exchange;
}

double Exchange::bus_factor() const {
  if (op == Op::broadcast) return 1;
  return (op == Op::all_reduce ? 2.0 : 1.0) * (ranks() - 1) / ranks();
}

Sums Exchange::input_of(int rank) const {
  return {.count = sent(),
          .first_index = 0,
          .first_rank = rank,
          .ranks = 1,
          .largest_term = kLargestValue / (adds() ? ranks() : 1)};
}

std::vector<Sums> Exchange::output_of(int rank) const {
  Sums sums = input_of(0);
  sums.count = part();
  if (op == Op::reduce_scatter || op == Op::all_to_all) sums.first_index = rank * part();
  if (adds()) sums.ranks = ranks();
  if (op != Op::all_gather && op != Op::all_to_all) return {sums};
  std::vector<Sums> parts;
  for (; sums.first_rank < ranks(); ++sums.first_rank) parts.push_back(sums);
  return parts;
}

}  // namespace gpubench::collective
