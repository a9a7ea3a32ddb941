#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "kernels/builtin.h"
#include "kernels/cache_lookup/engine.h"
#include "kernels/cache_lookup/trial.h"
#include "kernels/common/data_files.h"
#include "kernels/common/param_specs.h"

namespace gpubench::cache_lookup {
namespace {

bool has_cache(const Params& params) { return params.is("backing", "host"); }
double keys_of(const Params& params) { return params.real("tables") * params.real("rows"); }
double bags_of(const Params& params) { return params.real("tables") * params.real("batch"); }
double slots_of(const Params& params) {
  return has_cache(params) ? params.real("sets") * params.real("ways") : 0;
}

// In a batch, on average.
double positions_of(const Params& params) {
  return params.has("trace") ? params.real("trace_indices") / params.real("batches")
                             : bags_of(params) * params.real("bag_size");
}

// Rows are padded for 16-byte access on a GPU.
int row_bytes_of(const Params& params, const DeviceInfo& device) {
  const auto format = params.choice<Format>("dtype");
  return round_up(
      header_bytes(format) + (static_cast<int>(params.integer("dim")) * bits_of(format) / 8),
      device.runs_simt ? 16 : 1);
}

// The same in every phase, so that their times add up.
double worthwhile_threads(const Params& params, const DeviceInfo& device) {
  // Finding a row, or sorting its index, takes about as long as streaming this many bytes.
  const double per_index = has_cache(params) ? 3072 : 256;
  return threads_for_traffic(positions_of(params) * (row_bytes_of(params, device) + per_index));
}

Trace read_trace_of(const Params& params) {
  return read_trace(params.text("trace"), params.integer("tables"), params.integer("batch"),
                    params.integer("rows"));
}

// The trace gives the traffic. The suite may repeat its count of batches, but not contradict it.
void adopt_trace(Params& params) {
  const std::string shape = fmt::format("{} {} {}", params.integer("tables"),
                                        params.integer("batch"), params.integer("rows"));
  const Params& facts = facts_of_file(params, "trace", shape, [&] {
    const auto [traffic, hash] = read_trace_of(params);
    return Params{{"batches", static_cast<std::int64_t>(traffic.batches())},
                  {"trace_hash", hash},
                  {"trace_indices", std::ssize(traffic.indices)},
                  {"trace_pruned", std::ranges::count(traffic.indices, -1)},
                  {"trace_largest_batch", std::int64_t{traffic.most_positions()}}};
  });
  if (!params.is("batches", kAuto) && params.integer("batches") != facts.integer("batches")) {
    throw ParamError("batches", fmt::format("batches is {} here, but {} in the trace",
                                            params.integer("batches"), facts.integer("batches")));
  }
  params.update(facts);
  for (const char* name : {"bag_size", "distribution", "zipf_alpha", "reuse"}) params.erase(name);
}

Traffic traffic_for(const Params& params, const Geometry& geometry) {
  if (!params.has("trace")) {
    return generate_traffic(geometry,
                            {.batches = static_cast<int>(params.integer("batches")),
                             .bag_size = static_cast<int>(params.integer("bag_size")),
                             .zipf_alpha = params.has("zipf_alpha") ? params.real("zipf_alpha") : 0,
                             .reuse = params.real("reuse")});
  }
  return read_as_planned(params.text("trace"), params.text("trace_hash"),
                         [&] { return read_trace_of(params); })
      .traffic;
}

// Enough that a row is long gone from the cache when the traffic repeats.
std::int64_t batches_for(const Params& params, const DeviceInfo& device) {
  // Without a cache of its own, the traffic has to outgrow the hardware's.
  const double held =
      has_cache(params) ? slots_of(params)
                        : std::min(keys_of(params), 2.0 * static_cast<double>(device.cache_bytes) /
                                                        row_bytes_of(params, device));
  const double least = 3 * held / std::max(1 - params.real("reuse"), 0.1);
  // Zipf's law brings new rows slowly, and LFU learns a short cycle by heart.
  const double wanted =
      least * (params.has("zipf_alpha") ? 4 : 1) * (params.is("policy", "lfu") ? 16 : 1);
  constexpr double kAffordable = 1 << 23;
  const double indices = std::max(least, std::min(wanted, kAffordable));
  return static_cast<std::int64_t>(
      std::clamp(std::ceil(indices / positions_of(params)), 4.0, 256.0));
}

std::optional<Note> find_obstacle(const Params& params, const DeviceInfo& device) {
  const auto phase = params.choice<Phase>("phase");
  if (!has_cache(params) && (phase == Phase::populate || phase == Phase::lookup)) {
    return Note{"unsupported", fmt::format("tables on the device have no cache, and so no {} phase",
                                           name_of(phase))};
  }
  if (has_cache(params) && device.runs_simt && params.integer("ways") > device.warp_size) {
    return Note{"unsupported", fmt::format("{} ways cannot be scanned by a warp of {} lanes",
                                           params.integer("ways"), device.warp_size)};
  }
  if (std::max({positions_of(params), bags_of(params), slots_of(params)}) > kMostPositions) {
    return Note{
        "unsupported",
        fmt::format("{} indices and {} bags in a batch, and {} cache slots: each may be at most {}",
                    positions_of(params), bags_of(params), slots_of(params), kMostPositions)};
  }
  if (has_cache(params) && bits_below(params.integer("tables") * params.integer("rows")) +
                                   bits_below(params.integer("sets") + 1) >
                               64) {
    return Note{"unsupported", "a row's number and its set's do not fit in 64 bits together"};
  }
  return std::nullopt;
}

std::vector<Note> warnings_for(const Params& params, const DeviceInfo& device) {
  std::vector<Note> notes;
  const double traffic = positions_of(params) * params.real("batches");
  if (const double slots = slots_of(params); traffic < 2 * slots && slots < keys_of(params)) {
    notes.push_back(
        {"short_traffic",
         fmt::format("the traffic repeats after {} indices and the cache holds {} rows, so it hits "
                     "more than endless traffic would; use more batches",
                     traffic, slots)});
  }
  if (params.has("zipf_alpha") && params.real("zipf_alpha") <= 1) {
    notes.push_back(
        {"partly_uniform", "as in FBGEMM, a zipf_alpha of 1 or less means uniform traffic"});
  }
  if (device.confidential && has_cache(params)) {
    notes.push_back({"confidential_host_memory",
                     "under Confidential Computing, the pinned tables are reportedly "
                     "managed memory; compare this only with other such runs"});
  }
  return notes;
}

std::vector<ParamSpec> own_params() {
  return {
      {.name = "tables", .fallback = 4, .help = "Embedding tables", .most = 1 << 20},
      {.name = "rows", .fallback = 100'000, .help = "Rows in each table"},
      {.name = "dim", .fallback = 128, .help = "Values in a row", .most = 1 << 20},
      {.name = "batch", .fallback = 512, .help = "Bags for each table in one launch"},
      {.name = "bag_size", .fallback = 20, .help = "Rows pooled in a bag", .most = 16384},
      {.name = "dtype",
       .type = ParamType::dtype,
       .fallback = "int8",
       .help = "Of the rows; sums are in fp32",
       .choices = {kEnumNames<Format>.begin(), kEnumNames<Format>.end()},
       .role = ParamRole::dtype},
      {.name = "output_dtype",
       .type = ParamType::dtype,
       .fallback = "fp16",
       .help = "Of the pooled values",
       .choices = {"fp16", "fp32"}},
      enum_param("pooling", Pooling::sum, "How a bag's rows combine"),
      choice_param("backing", {"host", "device"},
                   "Where the tables are; on the device there is no cache"),
      enum_param("policy", Policy::lru, "Which row a miss evicts"),
      {.name = "load_factor",
       .type = ParamType::real,
       .fallback = 0.2,
       .help = "The share of all rows that the cache holds",
       .least = 1e-9,
       .most = 1,
       .role = ParamRole::capacity},
      {.name = "sets",
       .fallback = kAuto,
       .help = "The cache's size, instead of load_factor",
       .role = ParamRole::capacity},
      {.name = "ways",
       .fallback = kAuto,
       .help = "Rows in a set; auto is the warp size, or 32 on the CPU",
       .most = 1 << 16},
      choice_param("distribution", {"uniform", "zipf"},
                   "Of the indices; zipf if zipf_alpha is given"),
      {.name = "zipf_alpha",
       .type = ParamType::real,
       .fallback = 1.15,
       .help = "Zipf's exponent; 1 or less means uniform",
       .least = 0,
       .most = 100},
      {.name = "reuse",
       .type = ParamType::real,
       .fallback = 0.0,
       .help = "The share of indices that repeat the batch before",
       .least = 0,
       .most = 1},
      {.name = "batches",
       .fallback = kAuto,
       .help = "Distinct batches, taken in turn; auto requests several times what the cache holds",
       .most = 1 << 20},
      {.name = "trace",
       .type = ParamType::file,
       .help = "A safetensors file of indices and offsets, in place of generated traffic"},
      enum_param("phase", Phase::all, "What is timed"),
      threads_param(),
  };
}

std::vector<Metric> own_metrics() {
  return {
      {.key = "lookups_per_s",
       .heading = "lookups",
       .unit = MetricUnit::per_s,
       .formula =
           [](const MetricInputs& in) { return in.per_second(in.counter("lookups_per_batch")); }},
      {.key = "hit_rate",
       .heading = "hit rate",
       .unit = MetricUnit::share,
       .formula = [](const MetricInputs& in) { return in.counter("hit_rate"); },
       .can_be_expected = [](const Work&, const Params& params) { return has_cache(params); },
       .chart_caption = "Of a batch's distinct rows, in the steady state. Higher is better."},
      {.key = "host_bytes",
       .heading = "from host",
       .unit = MetricUnit::bytes,
       .formula = [](const MetricInputs& in) { return in.counter("host_bytes_per_batch"); },
       .can_be_expected = [](const Work&, const Params& params) { return has_cache(params); }},
  };
}

class CacheLookup final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "cache_lookup",
        .version = 2,
        .version_of_new_defaults = 2,
        .summary = "Pooled embedding lookups through a set-associative cache, as in FBGEMM",
        .cache = CacheState::warm,
        .image = &cache_lookup_image(),
        .awkward_cases = R"([
            {tables: 1, rows: 1, dim: 1, batch: 1, bag_size: 1, batches: 2, dtype: [int8, fp16]},
            {tables: 2, rows: 50, dim: 36, batch: 3, bag_size: 11, batches: 2, backing: device,
             dtype: [fp32, fp8, int4, int2], pooling: weighted_sum, threads: all},
            {tables: 3, rows: 211, dim: 37, batch: 7, bag_size: 11, sets: 3, batches: 3,
             policy: [lru, lfu], pooling: mean, threads: all}])",
        .params = own_params(),
        .metrics = own_metrics()};
    return kSchema;
  }

  void complete(Params& params) const override {
    const bool sized_in_sets = params.has("sets") && !params.is("sets", kAuto);
    if (sized_in_sets && params.has("load_factor")) {
      throw ParamError("sets", "give the cache's size as load_factor or as sets, not both");
    }
    if (params.has("zipf_alpha") && !params.has("distribution")) params.set("distribution", "zipf");
    Workload::complete(params);
    if (sized_in_sets) params.erase("load_factor");
    if (const int bits = bits_of(params.choice<Format>("dtype"));
        params.integer("dim") * bits % 8 != 0) {
      throw ParamError(
          "dim", fmt::format("{} codes must fill whole bytes, so dim ({}) must be a multiple of {}",
                             params.text("dtype"), params.integer("dim"), 8 / bits));
    }
    if (params.has("trace")) adopt_trace(params);
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    resolve_threads(params, device, worthwhile_threads(params, device));
    if (params.is("distribution", "uniform")) params.erase("zipf_alpha");
    if (!has_cache(params)) {
      for (const char* name : {"policy", "load_factor", "sets", "ways"}) params.erase(name);
    }
    if (params.is("ways", kAuto)) params.set("ways", std::int64_t{device.warp_size});
    if (params.is("sets", kAuto)) {
      const double sets =
          std::ceil(std::floor(keys_of(params) * params.real("load_factor")) / params.real("ways"));
      params.set("sets", static_cast<std::int64_t>(std::max(sets, 1.0)));
    }
    if (params.is("batches", kAuto)) params.set("batches", batches_for(params, device));
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const double positions = positions_of(params);
    const double largest = params.has("trace") ? params.real("trace_largest_batch") : positions;
    const double pruned =
        params.has("trace") ? params.real("trace_pruned") / params.real("batches") : 0;
    const double row_bytes = row_bytes_of(params, device);
    const double tables = keys_of(params) * row_bytes;
    const double traffic =
        4 * params.real("batches") *
        (bags_of(params) + (positions * (params.is("pooling", "weighted_sum") ? 2 : 1)));
    const double uses = params.is("policy", "lfu") ? 8 * keys_of(params) : 0;
    const bool alone = params.is("pooling", "none");
    const double output_row = params.real("dim") * (params.is("output_dtype", "fp32") ? 4 : 2);
    const double output = (alone ? largest : bags_of(params)) * output_row;
    const auto phase = params.choice<Phase>("phase");
    const bool pools = phase == Phase::all || phase == Phase::forward;
    constexpr double kUneven = 1.05;
    return {
        .device_bytes = (slots_of(params) * (row_bytes + 12)) + uses + traffic + (24 * largest) +
                        output + (has_cache(params) || !device.runs_simt ? 0 : tables),
        // The tables, and the model's copy of the traffic, the cache's state and the output.
        .host_bytes = tables + ((params.has("trace") ? 3 : 1) * traffic) + uses +
                      (24 * (slots_of(params) + largest)) + (3 * output),
        .obstacle = find_obstacle(params, device),
        .warnings = warnings_for(params, device),
        // FBGEMM's formula, which leaves out scales, padding and indices.
        .work = {.read_bytes = pools ? (positions - pruned) * params.real("dim") *
                                           bits_of(params.choice<Format>("dtype")) / 8
                                     : 0,
                 .written_bytes = pools ? (alone ? positions : bags_of(params)) * output_row : 0,
                 .peak_bytes_per_s = pools ? device.peak_bytes_per_s : std::nullopt},
        .traits = {
            .batchable = !has_cache(params) || phase == Phase::all || phase == Phase::populate,
            .capturable = false,
            .operations = has_cache(params) ? kLaunchesInBatch : 1,
            .uneven_cycle =
                largest > kUneven * positions ? static_cast<int>(params.integer("batches")) : 1,
            .reaches_host = has_cache(params)}};
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    const auto small = [&](const char* name) {
      return params.has(name) ? static_cast<int>(params.integer(name)) : 0;
    };
    const Geometry geometry{.rows = params.integer("rows"),
                            .tables = small("tables"),
                            .dim = small("dim"),
                            .batch = small("batch"),
                            .sets = small("sets"),
                            .ways = small("ways"),
                            .row_bytes = row_bytes_of(params, device.info()),
                            .format = params.choice<Format>("dtype"),
                            .pooling = params.choice<Pooling>("pooling"),
                            .policy = params.is("policy", "lfu") ? Policy::lfu : Policy::lru,
                            .wide_output = params.is("output_dtype", "fp32")};
    return make_trial(geometry, traffic_for(params, geometry), params.choice<Phase>("phase"),
                      small("threads"), device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const CacheLookup kWorkload;
  return kWorkload;
}

}  // namespace gpubench::cache_lookup
