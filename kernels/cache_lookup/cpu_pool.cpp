// Pooling on the CPU, with a bag's sums in registers.
#include <algorithm>
#include <array>
#include <utility>

#include "core/dtype.h"
#include "kernels/cache_lookup/engine.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cache_lookup/cpu_pool.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/highway.h>

#include "kernels/cache_lookup/cpu_decoding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::cache_lookup::HWY_NAMESPACE {
namespace {

// Short rows are asked for further ahead, to have as many lines on their way from memory.
constexpr int kMostRowsAhead = 48;
constexpr int rows_ahead(int row_bytes) { return row_bytes <= 192 ? kMostRowsAhead : 24; }

// Some consecutive bags.
struct Bags {
  const std::uint8_t* const* rows;
  const std::uint8_t* const* coming;  // For each of those, a later one to ask for.
  const float* weights;
  const std::int32_t* ends;  // Of each bag, among the rows.
  std::byte* const* outputs;
  int count;
  int dim;
  bool mean;
  bool wide_output;
};

// Highway 1.0 truncates to fp16 where it has no instruction for it.
constexpr bool kVectorsRound = (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) == 0;

HWY_NOINLINE void store_slowly(const Bags& bags, const float* values, int count, std::byte* output,
                               int column) {
  count = std::min(count, bags.dim - column);
  if (bags.wide_output) {
    std::copy_n(values, count, reinterpret_cast<float*>(output) + column);
  } else {
    std::transform(values, values + count, reinterpret_cast<std::uint16_t*>(output) + column,
                   to_fp16);
  }
}

template <int... kIndex, typename... Values>
HWY_INLINE void store(const Bags& bags, std::byte* output, int column,
                      std::integer_sequence<int, kIndex...> /*indices*/, Values... values) {
  const int count = sizeof...(kIndex) * lanes();
  const bool whole = column + count <= bags.dim;
  if (whole && bags.wide_output) {
    float* const to = reinterpret_cast<float*>(output) + column;
    (hn::StoreU(values, kFloats, to + (kIndex * lanes())), ...);
  } else if (whole && kVectorsRound) {
    auto* const to = reinterpret_cast<hwy::float16_t*>(output) + column;
    (hn::StoreU(hn::DemoteTo(kHalves, values), kHalves, to + (kIndex * lanes())), ...);
  } else {
    std::array<float, sizeof...(kIndex) * kMostLanes> all;
    (hn::StoreU(values, kFloats, all.data() + (kIndex * lanes())), ...);
    store_slowly(bags, all.data(), count, output, column);
  }
}

// One bag's rows, from `begin` to its end. The sums are parameters because Arm's scalable vectors
// cannot form an array.
template <typename Decoding, bool kWeighted, int... kIndex, typename... Sums>
HWY_INLINE void pool_bag(const Bags& bags, int bag, std::int64_t begin, int column,
                         std::integer_sequence<int, kIndex...> indices, Sums... sums) {
  constexpr Format kFormat = Decoding::kFormat;
  constexpr std::size_t kHeader = header_bytes(kFormat);
  constexpr std::size_t kLineBytes = 64;
  const std::size_t offset = kHeader + (std::size_t{1} * column * bits_of(kFormat) / 8);
  const std::size_t within_byte = lanes() >= 4 ? 0 : column % (8 / std::min(bits_of(kFormat), 8));
  const std::size_t reach = kHeader + (sizeof...(kIndex) * lanes() * bits_of(kFormat) / 8);
  const std::int64_t end = bags.ends[bag];
  // NOLINTBEGIN(misc-const-correctness): only rows with a header change these.
  Biases biases = hn::Zero(kBiases);
  for (std::int64_t i = begin; i < end; ++i) {
    const std::uint8_t* coming = bags.coming[i] + offset - kHeader;
    for (std::size_t at = 0; at + kHeader < reach; at += kLineBytes)
      __builtin_prefetch(coming + at);
    __builtin_prefetch(coming + reach - 1);
    Vector scale = hn::Set(kFloats, 1);
    // NOLINTEND(misc-const-correctness)
    if constexpr (kHeader != 0) {
      const Biases bias = read_header(bags.rows[i], scale);
      biases = hn::Add(biases, kWeighted ? hn::Mul(bias, hn::Set(kBiases, bags.weights[i])) : bias);
    }
    if constexpr (kWeighted) scale = hn::Mul(scale, hn::Set(kFloats, bags.weights[i]));
    if constexpr (Decoding::kGain != 1) scale = hn::Mul(scale, hn::Set(kFloats, Decoding::kGain));
    const std::uint8_t* values = bags.rows[i] + offset;
    // Or the compiler keeps each vector's offset in a register of its own.
    if constexpr (!Decoding::kLoadsFours) asm("" : "+r"(values));
    ((sums = hn::MulAdd(Decoding::load(values, within_byte + (kIndex * lanes())), scale, sums)),
     ...);
  }
  const Vector bias = bias_in(biases);
  Decoding::tidy(sums...);
  ((sums = hn::Add(sums, bias)), ...);
  if (bags.mean && end > begin) {
    const Vector factor = hn::Set(kFloats, 1.0F / static_cast<float>(end - begin));
    ((sums = hn::Mul(sums, factor)), ...);
  }
  store(bags, bags.outputs[bag], column, indices, sums...);
}

// As many columns at a time as that many vectors hold, while more than one fewer would be needed.
template <typename Decoding, bool kWeighted, int... kIndex>
HWY_NOINLINE int pool_columns(const Bags& given, int first,
                              std::integer_sequence<int, kIndex...> indices) {
  constexpr int kVectors = sizeof...(kIndex);
  const Bags bags = given;  // A copy, which no store can seem to change.
  const int stop = bags.dim - ((kVectors - 1) * lanes());
  int column = first;
  // Most rows take one pass. A known offset saves two additions in a loop of thirty instructions.
  if (Decoding::kLoadsFours && first == 0 && stop > 0 && stop <= kVectors * lanes()) {
    for (int bag = 0; bag < bags.count; ++bag) {
      pool_bag<Decoding, kWeighted>(bags, bag, bag == 0 ? 0 : bags.ends[bag - 1], 0, indices,
                                    (void(kIndex), hn::Zero(kFloats))...);
    }
    return kVectors * lanes();
  }
  for (int bag = 0; bag < bags.count && first < stop; ++bag) {
    for (column = first; column < stop; column += kVectors * lanes()) {
      pool_bag<Decoding, kWeighted>(bags, bag, bag == 0 ? 0 : bags.ends[bag - 1], column, indices,
                                    (void(kIndex), hn::Zero(kFloats))...);
    }
  }
  return column;
}

template <Format kFormat>
void pool_bags(const Bags& bags) {
  int column = 0;
#if HWY_TARGET == HWY_AVX3
  if (kFormat == Format::int8 && bags.weights == nullptr && SubnormalDecoder::is_usable()) {
    column = pool_columns<SubnormalDecoder, false>(bags, 0, std::make_integer_sequence<int, 8>());
    column =
        pool_columns<SubnormalDecoder, false>(bags, column, std::make_integer_sequence<int, 4>());
  }
#endif
  const auto pool = [&](auto indices) HWY_ATTR {
    column = bags.weights != nullptr ? pool_columns<Decoder<kFormat>, true>(bags, column, indices)
                                     : pool_columns<Decoder<kFormat>, false>(bags, column, indices);
  };
  pool(std::make_integer_sequence<int, 8>());
  pool(std::make_integer_sequence<int, 4>());
  pool(std::make_integer_sequence<int, 1>());
}

// A pruned index gets a row of zeros, so that pooling has no branch for it.
HWY_INLINE void find_rows(const CacheArgs& given, int begin, int end, PoolScratch& scratch) {
  const CacheArgs args = given;  // A copy, which no store can seem to change.
  const std::uint8_t* const zeros = scratch.zero_row.data();
  if (std::ssize(scratch.rows) < end - begin + kMostRowsAhead)
    scratch.rows.resize(end - begin + kMostRowsAhead);
  const std::uint8_t** row = scratch.rows.data();
  const int reach = std::min(end + kMostRowsAhead, args.batch.positions);
  for (int position = begin, table = args.table_at(begin); position < reach; ++table) {
    const int stop = std::min(reach, args.first_position(table + 1));
    const std::uint8_t* const own =
        args.table + (table * args.geometry.rows * args.geometry.row_bytes);
    if (args.locations == nullptr && position < stop) {
      const std::uint32_t row_bytes = args.geometry.row_bytes;
      row = std::transform(
          args.batch.indices + position, args.batch.indices + stop, row, [=](std::int32_t index) {
            return index < 0 ? zeros
                             : own + (std::uint64_t{static_cast<std::uint32_t>(index)} * row_bytes);
          });
      position = stop;
    }
    for (; position < stop; ++position) {
      const std::uint8_t* found = args.row_at(table, position);
      *row++ = found != nullptr ? found : zeros;
    }
  }
  std::fill_n(row, end + kMostRowsAhead - reach, zeros);
}

// A table's bags are evenly spaced, which saves a division for each.
HWY_INLINE void find_outputs(const CacheArgs& args, int first, int count, std::byte** outputs) {
  const Geometry& geometry = args.geometry;
  const bool alone = geometry.pooling == Pooling::none;
  const std::int64_t value_bytes = geometry.wide_output ? 4 : 2;
  const std::int64_t step = value_bytes * geometry.dim * (alone ? 1 : geometry.tables);
  for (int i = 0; i < count;) {
    const int item = first + i;
    const int stop = alone ? count : std::min(count, i + geometry.batch - (item % geometry.batch));
    std::int64_t offset = alone ? item * step : geometry.output_offset(item) * value_bytes;
    for (; i < stop; ++i, offset += step)
      outputs[i] = static_cast<std::byte*>(args.output) + offset;
  }
}

void pool_vectorized(const CacheArgs& args, PoolScratch& scratch, TeamMember member) {
  constexpr std::array kPoolBags{pool_bags<Format::fp32>, pool_bags<Format::fp16>,
                                 pool_bags<Format::fp8>,  pool_bags<Format::int8>,
                                 pool_bags<Format::int4>, pool_bags<Format::int2>};
  constexpr int kBagsAtOnce = 64;
  const Geometry& geometry = args.geometry;
  const bool alone = geometry.pooling == Pooling::none;
  const auto start_of = [&](int item) { return alone ? item : args.batch.offsets[item]; };

  const auto [begin, end] = member.share(alone ? args.batch.positions : geometry.bags());
  for (auto first = static_cast<int>(begin); std::cmp_less(first, end); first += kBagsAtOnce) {
    const int count = std::min(kBagsAtOnce, static_cast<int>(end) - first);
    find_rows(args, start_of(first), start_of(first + count), scratch);
    std::array<std::int32_t, kBagsAtOnce> ends;
    std::array<std::byte*, kBagsAtOnce> outputs;
    for (int i = 0; i < count; ++i) ends[i] = start_of(first + i + 1) - start_of(first);
    find_outputs(args, first, count, outputs.data());
    kPoolBags.at(static_cast<std::size_t>(geometry.format))(
        {.rows = scratch.rows.data(),
         .coming = scratch.rows.data() + rows_ahead(geometry.row_bytes),
         .weights = args.batch.weights != nullptr ? args.batch.weights + start_of(first) : nullptr,
         .ends = ends.data(),
         .outputs = outputs.data(),
         .count = count,
         .dim = geometry.dim,
         .mean = geometry.pooling == Pooling::mean,
         .wide_output = geometry.wide_output});
  }
}

}  // namespace
}  // namespace gpubench::cache_lookup::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::cache_lookup {

HWY_EXPORT(pool_vectorized);

void pool_share(const CacheArgs& args, PoolScratch& scratch, TeamMember member) {
  HWY_DYNAMIC_DISPATCH(pool_vectorized)(args, scratch, member);
}

}  // namespace gpubench::cache_lookup
#endif
