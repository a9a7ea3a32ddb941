// Pooling. A group of lanes takes a bag. Each lane finds one of its rows, and then they read the
// rows together, several at a time, with consecutive words in consecutive lanes.
#pragma once

#include "device/simt.h"
#include "kernels/cache_lookup/args.h"

namespace gpubench::cache_lookup {

template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T at[kCount];
};

GPUBENCH_DEVICE float from_half_bits(std::uint32_t bits) {
  return simt::widen(__builtin_bit_cast(simt::Fp16, static_cast<std::uint16_t>(bits)));
}

template <int kWarp, Format kFormat>
class BagPooling {
 public:
  GPUBENCH_DEVICE BagPooling(const CacheArgs& args, int lanes, int item)
      : args_(args), lanes_(lanes) {
    const Geometry& geometry = args.geometry;
    const int lane = static_cast<int>(simt::thread_in_block() % kWarp);
    member_ = lane & (lanes - 1);
    leader_ = lane - member_;
    const bool alone = geometry.pooling == Pooling::none;
    exists_ = item < (alone ? args.batch.positions : geometry.bags());
    if (!exists_) return;
    begin_ = alone ? item : args.batch.offsets[item];
    size_ = alone ? 1 : args.batch.offsets[item + 1] - begin_;
    table_ = alone ? args.table_at(item) : item / geometry.batch;
    output_ = alone ? std::int64_t{item} * geometry.dim : geometry.output_offset(item);
  }

  // Pools the lanes' worth of each row that starts at that word. The whole warp must call this.
  GPUBENCH_DEVICE void pool(int first_word) const {
    float sums[kValues] = {};
    float biases = 0;
    for (int done = 0; simt::ballot(done < size_) != 0; done += lanes_) {
      const bool present = done + member_ < size_;
      const int position = begin_ + done + member_;
      const auto own_row =
          reinterpret_cast<std::uint64_t>(present ? args_.row_at(table_, position) : nullptr);
      const float own_weight =
          present && args_.batch.weights != nullptr ? args_.batch.weights[position] : 1.0F;
      for (int first = 0; first < lanes_ && simt::ballot(done + first < size_) != 0;
           first += kRowsAtOnce) {
        Row rows[kRowsAtOnce];
#pragma unroll
        for (int i = 0; i < kRowsAtOnce; ++i)
          rows[i] = load(row_of(own_row, first + i), first_word);
#pragma unroll
        for (int i = 0; i < kRowsAtOnce; ++i)
          add(sums, biases, rows[i], simt::shuffle(own_weight, lane_of(first + i)), first_word);
      }
    }
    if (exists_) finish(sums, biases, first_word);
  }

 private:
  static constexpr int kBits = bits_of(kFormat);
  static constexpr int kWords = lane_bytes(kFormat) / 4;
  static constexpr int kPerWord = 32 / kBits;
  static constexpr int kValues = kWords * kPerWord;
  static constexpr bool kHasHeader = header_bytes(kFormat) > 0;
  static constexpr int kAdjacent = kHasHeader ? kPerWord : kValues;  // Values, in the output.
  static constexpr int kRowsAtOnce = 4;
  static constexpr bool kMayLackLanes = fewest_lanes(kFormat) < kRowsAtOnce;

  using Words = Pack<std::uint32_t, kWords>;
  // This lane's part. What does not exist is zero, which adds nothing in any format. A header
  // pushes one word of codes past the lanes' aligned loads. The leader reads that too, and pools it
  // in place of its first word. Past the start of a row, the next lane reads the header.
  struct Row {
    Words words;
    std::uint32_t extra;
  };

  [[nodiscard]] GPUBENCH_DEVICE int lane_of(int member) const {
    return leader_ + (kMayLackLanes ? member & (lanes_ - 1) : member);
  }

  [[nodiscard]] GPUBENCH_DEVICE const std::uint32_t* row_of(std::uint64_t own, int member) const {
    const auto* row = reinterpret_cast<const std::uint32_t*>(simt::shuffle(own, lane_of(member)));
    return kMayLackLanes && member >= lanes_ ? nullptr : row;
  }

  [[nodiscard]] GPUBENCH_DEVICE Row load(const std::uint32_t* row, int first_word) const {
    const int bytes = header_bytes(kFormat) + bytes_of_values(kFormat, args_.geometry.dim);
    const int own = first_word + (member_ * kWords);
    Row part{};
    if (row != nullptr && 4 * own < bytes) part.words = *reinterpret_cast<const Words*>(row + own);
    if constexpr (kHasHeader) {
      const int extra = member_ == 0 ? first_word + (lanes_ * kWords) : 0;
      const bool wanted = member_ == 0 ? 4 * extra < bytes : member_ == 1 && first_word > 0;
      if (row != nullptr && wanted) part.extra = row[extra];
    }
    return part;
  }

  // A code is masked where it lies in its byte, two at a time, and read as a subnormal fp16. That
  // is exact, and takes fewer instructions than converting an integer. It is too small by this.
  static constexpr float shortfall(int index) {
    return kHasHeader ? 0x1p24F / static_cast<float>(1 << (index * kBits % 8)) : 1.0F;
  }

  [[nodiscard]] GPUBENCH_DEVICE float value_in(std::uint32_t word, int index) const {
    const unsigned bit = index * kBits;
    if constexpr (kFormat == Format::fp32) {
      return __builtin_bit_cast(float, word);
    } else if constexpr (kFormat == Format::fp16) {
      return from_half_bits(word >> bit);
    } else if constexpr (kFormat == Format::fp8) {
      return from_half_bits(fp8_as_fp16(word >> bit));
    } else {
      const std::uint32_t pair = (word >> (bit & 8U)) & (two_codes_ << (bit % 8));
      return from_half_bits(pair >> (bit & 16U));
    }
  }

  GPUBENCH_DEVICE void add(float* sums, float& biases, Row row, float weight,
                           int first_word) const {
    float scale = kFormat == Format::fp8 ? kFp8Scale * weight : weight;
    if constexpr (kHasHeader) {
      const std::uint32_t header = simt::shuffle(member_ == 0 ? row.words.at[0] : row.extra,
                                                 leader_ + (first_word > 0 ? 1 : 0));
      scale *= from_half_bits(header);
      biases += weight * from_half_bits(header >> 16U);
      if (member_ == 0) row.words.at[0] = row.extra;
    }
#pragma unroll
    for (int i = 0; i < kValues; ++i)
      sums[i] += scale * value_in(row.words.at[i / kPerWord], i % kPerWord);
  }

  GPUBENCH_DEVICE void finish(float* sums, float biases, int first_word) const {
    const float factor = args_.geometry.pooling == Pooling::mean && size_ > 0
                             ? 1.0F / static_cast<float>(size_)
                             : 1.0F;
#pragma unroll
    for (int i = 0; i < kValues; ++i) sums[i] = ((sums[i] * shortfall(i)) + biases) * factor;
#pragma unroll
    for (int i = 0; i < kValues; i += kAdjacent) {
      int word = (member_ * kWords) + (i / kPerWord);
      if constexpr (kHasHeader) word = (word - 1) & ((lanes_ * kWords) - 1);
      const int column = (first_word + word) * kPerWord;
      args_.geometry.wide_output ? store<float>(sums + i, column)
                                 : store<simt::Fp16>(sums + i, column);
    }
  }

  template <typename T>
  GPUBENCH_DEVICE void store(const float* values, int column) const {
    constexpr int kAtOnce = kAdjacent * sizeof(T) < 16 ? kAdjacent : 16 / sizeof(T);
    const int dim = args_.geometry.dim;
    T* const to = static_cast<T*>(args_.output) + output_ + column;
#pragma unroll
    for (int first = 0; first < kAdjacent; first += kAtOnce) {
      Pack<T, kAtOnce> pack;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) pack.at[i] = simt::narrow<T>(values[first + i]);
      if (dim % kAtOnce == 0) {
        if (column + first < dim) *reinterpret_cast<Pack<T, kAtOnce>*>(to + first) = pack;
        continue;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (column + first + i < dim) to[first + i] = pack.at[i];
      }
    }
  }

  const CacheArgs& args_;
  // A mask. It is not a constant, since nvcc would then apply each half apart.
  std::uint32_t two_codes_ =
      kHasHeader ? ((1U << bits_of(args_.geometry.format)) - 1) * 0x10001U : 0;
  int lanes_;
  int member_;
  int leader_;
  bool exists_;
  int begin_ = 0;
  int size_ = 0;
  int table_ = 0;
  std::int64_t output_ = 0;
};

// The grid has a group of lanes for every bag.
template <int kWarp, Format kFormat>
GPUBENCH_DEVICE void pool(const CacheArgs& args) {
  const int lanes = lanes_for_bag(kFormat, args.geometry.dim, kWarp);
  const int lane_bits = simt::count_lanes(lanes - 1);
  const BagPooling<kWarp, kFormat> bag(args, lanes,
                                       static_cast<int>(simt::thread_index() >> lane_bits));
  const int bytes = bytes_of_values(kFormat, args.geometry.dim);
  for (int done = 0; done < bytes; done += lanes * lane_bytes(kFormat)) bag.pool(done / 4);
}

}  // namespace gpubench::cache_lookup
