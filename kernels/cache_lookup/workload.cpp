#include "kernels/cache_lookup/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "core/random.h"
#include "kernels/cache_lookup/trial.h"

namespace gpubench::cache {
namespace {

// Positions and slots are 32-bit, with room left for a grid's stride.
constexpr double kMostPositions = 1 << 30;

double positions_of(const Params& params) {
  return params.real("tables") * params.real("batch") * params.real("bag_size");
}

double slots_of(const Params& params) { return params.real("sets") * params.real("ways"); }

// Rows are padded for 16-byte access on a GPU.
int row_bytes_of(const Params& params, const DeviceInfo& device) {
  const auto dim = static_cast<int>(params.integer("dim"));
  return round_up(params.is("dtype", "int8") ? kScaleAndBiasBytes + dim : 2 * dim,
                  device.runs_simt ? 16 : 1);
}

std::optional<Note> find_obstacle(const Params& params, const DeviceInfo& device) {
  if (device.runs_simt && params.integer("ways") > device.warp_size) {
    return Note{"unsupported", fmt::format("{} ways cannot be scanned by a warp of {} lanes",
                                           params.integer("ways"), device.warp_size)};
  }
  if (std::max(positions_of(params), slots_of(params)) > kMostPositions) {
    return Note{"unsupported",
                fmt::format("{} indices in a batch and {} cache slots: each may be at most {}",
                            positions_of(params), slots_of(params), kMostPositions)};
  }
  return std::nullopt;
}

class CacheLookup final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "cache_lookup",
        .summary = "Pooled embedding lookups through a set-associative cache, as in FBGEMM",
        .cache = CacheState::warm,
        .image = &cache_lookup_image(),
        .awkward_cases = R"([
            {tables: 1, rows: 1, dim: 1, batch: 1, bag_size: 1, batches: 2, dtype: [int8, fp16]},
            {tables: 3, rows: 211, dim: 37, batch: 7, bag_size: 11, sets: 3, batches: 3,
             dtype: [int8, fp16], pooling: [sum, mean]}])",
        .params = {
            {.name = "tables",
             .fallback = 4,
             .help = "Embedding tables, in host memory",
             .most = 1 << 20},
            {.name = "rows", .fallback = 100'000, .help = "Rows in each table"},
            {.name = "dim", .fallback = 128, .help = "Values in a row", .most = 1 << 20},
            {.name = "batch", .fallback = 512, .help = "Bags for each table in one launch"},
            {.name = "bag_size", .fallback = 20, .help = "Rows pooled in a bag", .most = 16384},
            {.name = "dtype",
             .type = ParamType::dtype,
             .fallback = "int8",
             .help = "Of the rows; the output is fp16",
             .choices = {"int8", "fp16"}},
            {.name = "pooling",
             .type = ParamType::choice,
             .fallback = "sum",
             .help = "How a bag's rows combine",
             .choices = {"sum", "mean"}},
            {.name = "policy",
             .type = ParamType::choice,
             .fallback = "lru",
             .help = "Which row a miss evicts",
             .choices = {"lru"}},
            {.name = "load_factor",
             .type = ParamType::real,
             .fallback = 0.2,
             .help = "The share of all rows that the cache holds",
             .least = 1e-9,
             .most = 1},
            {.name = "sets", .fallback = kAuto, .help = "The cache's size, instead of load_factor"},
            {.name = "ways",
             .fallback = kAuto,
             .help = "Rows in a set; auto is the warp size, or 32 on the CPU",
             .most = 1 << 16},
            {.name = "distribution",
             .type = ParamType::choice,
             .fallback = "uniform",
             .help = "Of the indices",
             .choices = {"uniform"}},
            {.name = "batches",
             .fallback = kAuto,
             .help = "Distinct batches, taken in turn; auto requests thrice what the cache holds, "
                     "in 4 to 256",
             .most = 1 << 20},
            threads_param(),
        }};
    return kSchema;
  }

  void complete(Params& params) const override {
    const bool sized_in_sets = params.has("sets") && !params.is("sets", kAuto);
    if (sized_in_sets && params.has("load_factor")) {
      throw ParamError("sets", "give the cache's size as load_factor or as sets, not both");
    }
    Workload::complete(params);
    if (sized_in_sets) params.erase("load_factor");
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    resolve_threads(params, device);
    if (params.is("ways", kAuto)) params.set("ways", std::int64_t{device.warp_size});
    if (params.is("sets", kAuto)) {
      const double rows = params.real("tables") * params.real("rows") * params.real("load_factor");
      const double sets = std::ceil(std::floor(rows) / params.real("ways"));
      params.set("sets", static_cast<std::int64_t>(std::max(sets, 1.0)));
    }
    if (params.is("batches", kAuto)) {
      const double wanted = std::ceil(3 * slots_of(params) / positions_of(params));
      params.set("batches", static_cast<std::int64_t>(std::clamp(wanted, 4.0, 256.0)));
    }
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const double keys = params.real("tables") * params.real("rows");
    const double positions = positions_of(params);
    const double slots = slots_of(params);
    const double traffic = positions * params.real("batches");
    const double row_bytes = row_bytes_of(params, device);
    const double output_bytes =
        2 * params.real("tables") * params.real("batch") * params.real("dim");
    Needs needs{.device_bytes = (slots * (row_bytes + 16)) +
                                (4 * (keys + traffic + (2 * positions))) + output_bytes,
                // The tables, and the model's copy of the traffic, tags and output.
                .host_bytes =
                    (keys * row_bytes) + (4 * traffic) + (24 * (slots + positions)) + output_bytes,
                .obstacle = find_obstacle(params, device),
                // FBGEMM's formula, which leaves out scales, padding and indices.
                .work = {.read_bytes =
                             positions * params.real("dim") * (params.is("dtype", "int8") ? 1 : 2),
                         .written_bytes = output_bytes},
                .traits = {.capturable = false, .operations = 4, .reaches_host = true}};
    if (traffic < 2 * slots && slots < keys) {
      needs.warnings.push_back(
          {"short_traffic",
           fmt::format(
               "the traffic repeats after {} indices and the cache holds {} rows, so it hits "
               "more than endless traffic would; raise 'batches'",
               traffic, slots)});
    }
    if (device.confidential) {
      needs.warnings.push_back({"confidential_host_memory",
                                "under Confidential Computing, the pinned tables are reportedly "
                                "managed memory; compare this only with other such runs"});
    }
    return needs;
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    const auto small = [&](const char* name) { return static_cast<int>(params.integer(name)); };
    const Geometry geometry{.rows = params.integer("rows"),
                            .tables = small("tables"),
                            .dim = small("dim"),
                            .batch = small("batch"),
                            .bag_size = small("bag_size"),
                            .sets = small("sets"),
                            .ways = small("ways"),
                            .row_bytes = row_bytes_of(params, device.info()),
                            .quantized = params.is("dtype", "int8"),
                            .mean = params.is("pooling", "mean")};
    Random random(kDataSeed + 1);
    std::vector<std::int32_t> traffic(params.integer("batches") * geometry.positions());
    for (std::int32_t& index : traffic)
      index = static_cast<std::int32_t>(random.below(geometry.rows));
    return make_trial(geometry, std::move(traffic), params.has("threads") ? small("threads") : 0,
                      device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const CacheLookup kWorkload;
  return kWorkload;
}

}  // namespace gpubench::cache
