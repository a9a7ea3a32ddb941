// Pooling. A group of lanes takes a bag. Each lane finds one of its rows, and then they read the
// rows together, several at a time, with consecutive words in consecutive lanes.
#pragma once

#include "kernels/cache_lookup/simt_sort.h"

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

  // The whole warp must call this.
  GPUBENCH_DEVICE void pool(int first_word, int words) const {
    float sums[kWords][kPerWord] = {};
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
        for (int i = 0; i < kRowsAtOnce; ++i) {
          const std::uint64_t address =
              simt::shuffle(own_row, leader_ + ((first + i) & (lanes_ - 1)));
          rows[i] = load(first + i < lanes_ ? reinterpret_cast<const Word*>(address) : nullptr,
                         first_word, words);
        }
#pragma unroll
        for (int i = 0; i < kRowsAtOnce; ++i) {
          const float weight =
              args_.batch.weights != nullptr
                  ? simt::shuffle(own_weight, leader_ + ((first + i) & (lanes_ - 1)))
                  : 1.0F;
          add(sums, biases, rows[i], weight);
        }
      }
    }
    const float factor = args_.geometry.pooling == Pooling::mean && size_ > 0
                             ? 1.0F / static_cast<float>(size_)
                             : 1.0F;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int column = (first_word + member_ + (i * lanes_) - kHeaderWords) * kPerWord;
      if (!exists_ || column < 0) continue;
#pragma unroll
      for (float& sum : sums[i]) sum = (sum + biases) * factor;
      args_.geometry.wide_output ? store<float>(sums[i], column)
                                 : store<simt::Fp16>(sums[i], column);
    }
  }

 private:
  static constexpr int kBits = bits_of(kFormat);
  static constexpr int kWords = words_at_once(kFormat);
  static constexpr int kPerWord = 8 * word_bytes(kFormat) / kBits;
  static constexpr int kHeaderWords = header_bytes(kFormat) / word_bytes(kFormat);
  static constexpr int kRowsAtOnce = 4;

  using Word = Pack<std::uint32_t, word_bytes(kFormat) / 4>;
  // This lane's part. What does not exist is zero, which adds nothing in any format.
  struct Row {
    Word words[kWords];
    std::uint32_t header;  // Only the leader's counts.
  };

  [[nodiscard]] GPUBENCH_DEVICE Row load(const Word* row, int first_word, int words) const {
    Row part{};
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int word = first_word + member_ + (i * lanes_);
      if (row != nullptr && word < words) part.words[i] = row[word];
    }
    if constexpr (kHeaderWords > 0) {
      part.header = first_word > 0 && row != nullptr ? row[0].at[0] : part.words[0].at[0];
    }
    return part;
  }

  static GPUBENCH_DEVICE float value_in(const Word& word, int index) {
    const std::uint32_t bits = word.at[index * kBits / 32] >> (index * kBits % 32);
    if constexpr (kFormat == Format::fp32) {
      return __builtin_bit_cast(float, bits);
    } else if constexpr (kFormat == Format::fp16) {
      return from_half_bits(bits);
    } else if constexpr (kFormat == Format::fp8) {
      return from_half_bits(fp8_as_fp16(bits));
    } else {
      return static_cast<float>(bits % (1U << kBits));
    }
  }

  GPUBENCH_DEVICE void add(float (*sums)[kPerWord], float& biases, const Row& row,
                           float weight) const {
    float scale = kFormat == Format::fp8 ? kFp8Scale * weight : weight;
    if constexpr (kHeaderWords > 0) {
      const std::uint32_t header = simt::shuffle(row.header, leader_);
      scale *= from_half_bits(header);
      biases += weight * from_half_bits(header >> 16U);
    }
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
#pragma unroll
      for (int j = 0; j < kPerWord; ++j) sums[i][j] += scale * value_in(row.words[i], j);
    }
  }

  template <typename T>
  GPUBENCH_DEVICE void store(const float* values, int column) const {
    constexpr int kAtOnce = kPerWord * sizeof(T) < 16 ? kPerWord : 16 / sizeof(T);
    const int dim = args_.geometry.dim;
    T* const to = static_cast<T*>(args_.output) + output_ + column;
#pragma unroll
    for (int first = 0; first < kPerWord; first += kAtOnce) {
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
  const int lanes = lanes_for_bag(args.geometry, kWarp);
  const int words = words_in_row(args.geometry);
  const BagPooling<kWarp, kFormat> bag(args, lanes, static_cast<int>(simt::thread_index() / lanes));
  for (int word = 0; word < words; word += lanes * words_at_once(kFormat)) bag.pool(word, words);
}

}  // namespace gpubench::cache_lookup
