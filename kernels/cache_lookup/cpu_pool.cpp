// Pooling on the CPU, with a bag's sums in registers.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/dtype.h"
#include "kernels/cache_lookup/engine.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cache_lookup/cpu_pool.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// This must follow.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::cache_lookup::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Eight int4 codes fill the word that every lane is given. AVX-512 is given several words.
constexpr int kMostLanes = HWY_TARGET == HWY_AVX3 ? 16 : 8;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr hn::RebindToUnsigned<Floats> kWords;
constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr hn::Rebind<std::uint16_t, Floats> kShorts;
constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
constexpr hn::Rebind<std::uint8_t, Floats> kBytes;
constexpr int kRowsAhead = 24;

HWY_INLINE int lanes() { return static_cast<int>(hn::Lanes(kFloats)); }

template <typename T>
HWY_INLINE T read(const std::uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

// `read_header` gives a row's scale, and its bias in a form that can be summed for `bias_in`.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// One short conversion serves both. Its other lanes are codes, and are ignored.
using Biases = hn::Vec128<float>;
constexpr hn::Full128<float> kBiases;

HWY_INLINE Biases read_header(const std::uint8_t* row, Vector& scale) {
  const Biases both = hn::PromoteTo(
      kBiases,
      hn::LoadU(hn::Full64<hwy::float16_t>(), reinterpret_cast<const hwy::float16_t*>(row)));
  scale = hn::Set(kFloats, hn::GetLane(both));
  return both;
}
HWY_INLINE Vector bias_in(Biases sums) { return hn::Set(kFloats, hn::ExtractLane(sums, 1)); }
#else
using Biases = Vector;
constexpr Floats kBiases;

HWY_INLINE Biases read_header(const std::uint8_t* row, Vector& scale) {
  const auto in_every_lane = [](const std::uint8_t* from) HWY_ATTR {
    return hn::PromoteTo(kFloats,
                         hn::BitCast(kHalves, hn::Set(kShorts, read<std::uint16_t>(from))));
  };
  scale = in_every_lane(row);
  return in_every_lane(row + 2);
}
HWY_INLINE Vector bias_in(Biases sums) { return sums; }
#endif

// A vector of a row's values or codes. `tidy` turns a sum of these into the true sum.
template <Format kFormat>
struct Decoder {
  static constexpr int kBits = bits_of(kFormat);

  static HWY_INLINE Vector load(const std::uint8_t* values, std::size_t column) {
    const std::uint8_t* from = values + (column * kBits / 8);
    if constexpr (kFormat == Format::fp32) {
      return hn::LoadU(kFloats, reinterpret_cast<const float*>(from));
    } else if constexpr (kFormat == Format::fp16) {
      return hn::PromoteTo(kFloats,
                           hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(from)));
    } else if constexpr (kFormat == Format::fp8) {
      const auto code = hn::PromoteTo(kShorts, hn::LoadU(kBytes, from));
      // Adding the sign to itself moves it one place further than the rest.
      const auto bits = hn::ShiftLeft<7>(hn::Add(code, hn::And(code, hn::Set(kShorts, 0x80))));
      return hn::PromoteTo(kFloats, hn::BitCast(kHalves, bits));
    } else if constexpr (kFormat == Format::int8) {
      return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, hn::LoadU(kBytes, from)));
    } else {
      return load_packed(from, column * kBits % 8);
    }
  }

#if HWY_TARGET == HWY_AVX3
  // A load repeats the codes' words across the lanes, at no cost. Each lane masks its own code and
  // leaves it where it is, so its sum is out of place, and too large by a power of two.
  static constexpr unsigned kCodeWords = kBits / 2;

  template <typename T, typename Make>
  static HWY_INLINE auto by_lane(const Make& make) {
    HWY_ALIGN std::array<T, kMostLanes> values;
    for (unsigned lane = 0; lane < kMostLanes; ++lane) values[lane] = make(lane);
    return hn::Load(hn::Rebind<T, Floats>(), values.data());
  }
  static constexpr unsigned shift_of(unsigned lane) { return lane / kCodeWords * kBits; }

  static HWY_INLINE Vector load_packed(const std::uint8_t* from, std::size_t /*first_bit*/) {
    auto words = hn::Set(kWords, read<std::uint32_t>(from));
    if constexpr (kBits == 4) {
      words = hn::BitCast(
          kWords, hn::Set(hn::Repartition<std::uint64_t, Floats>(), read<std::uint64_t>(from)));
    }
    const auto masks =
        by_lane<std::uint32_t>([](unsigned lane) { return ((1U << kBits) - 1) << shift_of(lane); });
    return hn::ConvertTo(kFloats, hn::And(words, masks));
  }
  static HWY_INLINE Vector tidy_packed(Vector sums) {
    constexpr unsigned kInWord = 32 / kBits;
    sums = hn::Mul(sums, by_lane<float>([](unsigned lane) {
                     return 1.0F / static_cast<float>(1U << shift_of(lane));
                   }));
    const auto lanes_of_columns = by_lane<std::uint32_t>(
        [](unsigned column) { return (column % kInWord * kCodeWords) + (column / kInWord); });
    return hn::TableLookupLanes(sums, hn::IndicesFromVec(kFloats, lanes_of_columns));
  }
#else
  static HWY_INLINE Vector load_packed(const std::uint8_t* from, std::size_t first_bit) {
    const auto shifts = hn::ShiftLeft<kBits / 2>(hn::Iota(kWords, 0));
    const auto codes = hn::Shr(hn::Set(kWords, read<std::uint32_t>(from) >> first_bit), shifts);
    return hn::ConvertTo(
        kFloats, hn::BitCast(kIntegers, hn::And(codes, hn::Set(kWords, (1U << kBits) - 1))));
  }
  static HWY_INLINE Vector tidy_packed(Vector sums) { return sums; }
#endif

  static HWY_INLINE Vector tidy(Vector sums) {
    if constexpr (kFormat > Format::int8) return tidy_packed(sums);
    return kFormat == Format::fp8 ? hn::Mul(sums, hn::Set(kFloats, kFp8Scale)) : sums;
  }
};

// Some consecutive bags.
struct Bags {
  const std::uint8_t* const* rows;  // There are kRowsAhead more after their own.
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
template <Format kFormat, bool kWeighted, int... kIndex, typename... Sums>
HWY_INLINE void pool_bag(const Bags& bags, int bag, std::int64_t begin, int column,
                         std::integer_sequence<int, kIndex...> indices, Sums... sums) {
  constexpr std::size_t kHeader = header_bytes(kFormat);
  constexpr std::size_t kLineBytes = 64;
  const std::size_t offset = kHeader + (std::size_t{1} * column * bits_of(kFormat) / 8);
  const std::size_t within_byte = lanes() >= 4 ? 0 : column % (8 / std::min(bits_of(kFormat), 8));
  const std::size_t reach = kHeader + (sizeof...(kIndex) * lanes() * bits_of(kFormat) / 8);
  const std::int64_t end = bags.ends[bag];
  // NOLINTBEGIN(misc-const-correctness): only rows with a header change these.
  Biases biases = hn::Zero(kBiases);
  for (std::int64_t i = begin; i < end; ++i) {
    const std::uint8_t* coming = bags.rows[i + kRowsAhead] + offset - kHeader;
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
    const std::uint8_t* values = bags.rows[i] + offset;
    asm("" : "+r"(values));  // Or the compiler keeps each vector's offset in a register of its own.
    ((sums = hn::MulAdd(Decoder<kFormat>::load(values, within_byte + (kIndex * lanes())), scale,
                        sums)),
     ...);
  }
  const Vector bias = bias_in(biases);
  ((sums = hn::Add(Decoder<kFormat>::tidy(sums), bias)), ...);
  if (bags.mean && end > begin) {
    const Vector factor = hn::Set(kFloats, 1.0F / static_cast<float>(end - begin));
    ((sums = hn::Mul(sums, factor)), ...);
  }
  store(bags, bags.outputs[bag], column, indices, sums...);
}

// As many columns at a time as that many vectors hold, while more than one fewer would be needed.
template <Format kFormat, bool kWeighted, int... kIndex>
HWY_NOINLINE int pool_columns(const Bags& given, int first,
                              std::integer_sequence<int, kIndex...> indices) {
  constexpr int kVectors = sizeof...(kIndex);
  const Bags bags = given;  // A copy, which no store can seem to change.
  const int stop = bags.dim - ((kVectors - 1) * lanes());
  int column = first;
  for (int bag = 0; bag < bags.count && first < stop; ++bag) {
    for (column = first; column < stop; column += kVectors * lanes()) {
      pool_bag<kFormat, kWeighted>(bags, bag, bag == 0 ? 0 : bags.ends[bag - 1], column, indices,
                                   (void(kIndex), hn::Zero(kFloats))...);
    }
  }
  return column;
}

template <Format kFormat>
void pool_bags(const Bags& bags) {
  int column = 0;
  const auto pool = [&](auto indices) HWY_ATTR {
    column = bags.weights != nullptr ? pool_columns<kFormat, true>(bags, column, indices)
                                     : pool_columns<kFormat, false>(bags, column, indices);
  };
  pool(std::make_integer_sequence<int, 8>());
  pool(std::make_integer_sequence<int, 4>());
  pool(std::make_integer_sequence<int, 1>());
}

// A pruned index gets a row of zeros, so that pooling has no branch for it.
HWY_INLINE void find_rows(const CacheArgs& given, int begin, int end, PoolScratch& scratch) {
  const CacheArgs args = given;  // A copy, which no store can seem to change.
  const std::uint8_t* const zeros = scratch.zero_row.data();
  if (std::ssize(scratch.rows) < end - begin + kRowsAhead)
    scratch.rows.resize(end - begin + kRowsAhead);
  const std::uint8_t** row = scratch.rows.data();
  const int reach = std::min(end + kRowsAhead, args.batch.positions);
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
  std::fill_n(row, end + kRowsAhead - reach, zeros);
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
  constexpr int kBagsAtOnce = 32;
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
