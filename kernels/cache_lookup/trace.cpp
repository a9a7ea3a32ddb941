#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/heartbeat.h"
#include "core/safetensors.h"
#include "kernels/cache_lookup/traffic.h"

namespace gpubench::cache_lookup {
namespace {

// Gives the start of each table's part of each batch, and the end of the last.
std::vector<std::int64_t> read_offsets(const Safetensors& file, std::int64_t tables,
                                       std::int64_t batch, Traffic& traffic) {
  const Safetensors::Integers offsets = file.integers("offsets");
  const auto count = static_cast<std::int64_t>(offsets.size());
  const auto total = static_cast<std::int64_t>(file.integers("indices").size());
  const std::int64_t bags = tables * batch;
  if (count <= bags || (count - 1) % bags != 0) {
    file.refuse(fmt::format(
        "'offsets' has length {}, which is not 1 more than a multiple of tables ({}) x batch ({})",
        count, tables, batch));
  }
  if (offsets[0] != 0) file.refuse(fmt::format("offsets[0] is {}, and must be 0", offsets[0]));
  std::vector<std::int64_t> parts{0};
  traffic.offsets.reserve(count + (count / bags));
  for (std::int64_t at = 1; at < count; ++at) {
    const std::int64_t offset = offsets[at];
    if (offset < offsets[at - 1]) {
      file.refuse(fmt::format("offsets[{}] is {}, which goes backwards from {}", at, offset,
                              offsets[at - 1]));
    }
    if (offset > total || (at + 1 == count && offset != total)) {
      file.refuse(fmt::format("offsets[{}] is {}, but 'indices' has length {}", at, offset, total));
    }
    if (offset - traffic.starts.back() > kMostPositions) {
      file.refuse(fmt::format("at offsets[{}], one batch has over {} indices", at, kMostPositions));
    }
    if ((at - 1) % bags == 0) traffic.offsets.push_back(0);
    traffic.offsets.push_back(static_cast<std::int32_t>(offset - traffic.starts.back()));
    if (at % batch == 0) parts.push_back(offset);
    if (at % bags == 0) traffic.starts.push_back(offset);
  }
  return parts;
}

void read_weights(const Safetensors& file, Traffic& traffic) {
  constexpr float kHeaviest = 1e15F;  // So that no sum overflows in fp32.
  traffic.weights = file.floats("weights");
  if (traffic.weights.size() != traffic.indices.size()) {
    file.refuse(fmt::format("'weights' has length {}, but 'indices' has {}", traffic.weights.size(),
                            traffic.indices.size()));
  }
  const auto odd = std::ranges::find_if(traffic.weights, [](float weight) {
    return std::isnan(weight) || std::abs(weight) > kHeaviest;
  });
  if (odd != traffic.weights.end()) {
    file.refuse(fmt::format("weights[{}] is {}, and must be within +-{:g}",
                            odd - traffic.weights.begin(), *odd, kHeaviest));
  }
}

}  // namespace

Trace read_trace(const std::filesystem::path& path, std::int64_t tables, std::int64_t batch,
                 std::int64_t rows) {
  const Safetensors file(path);
  Traffic traffic;
  const std::vector<std::int64_t> parts = read_offsets(file, tables, batch, traffic);
  const Safetensors::Integers indices = file.integers("indices");
  traffic.indices.resize(indices.size());
  for (std::size_t part = 0; part + 1 < parts.size(); ++part) {
    for (std::int64_t at = parts[part]; at < parts[part + 1]; ++at) {
      const std::int64_t index = indices[at];
      if (index >= rows) {
        file.refuse(fmt::format("indices[{}] is {}, past the {} rows of table {}, in batch {}", at,
                                index, rows, part % tables, part / tables));
      }
      traffic.indices[at] = static_cast<std::int32_t>(std::max<std::int64_t>(index, -1));
    }
    heartbeat();
  }
  if (file.tensors().contains("weights")) read_weights(file, traffic);
  return {std::move(traffic), file.hash()};
}

}  // namespace gpubench::cache_lookup
