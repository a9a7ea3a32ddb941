// Turns a table's rows into vectors of floats. Highway includes this once for each instruction set,
// and toggles the guard between them.
#if defined(GPUBENCH_CACHE_CPU_DECODING) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUBENCH_CACHE_CPU_DECODING
#undef GPUBENCH_CACHE_CPU_DECODING
#else
#define GPUBENCH_CACHE_CPU_DECODING
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "kernels/cache_lookup/args.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::cache_lookup::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Eight int4 codes fill the word that every lane is given. AVX-512 is given several words.
inline constexpr int kMostLanes = HWY_TARGET == HWY_AVX3 ? 16 : 8;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr hn::RebindToUnsigned<Floats> kWords;
inline constexpr hn::RebindToSigned<Floats> kIntegers;
inline constexpr hn::Rebind<std::uint16_t, Floats> kShorts;
inline constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
inline constexpr hn::Rebind<std::uint8_t, Floats> kBytes;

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
inline constexpr hn::Full128<float> kBiases;

HWY_INLINE Biases read_header(const std::uint8_t* row, Vector& scale) {
  Biases both;
  // The compiler would load the halves with an instruction of their own.
  asm("vcvtph2ps %1, %0"
      : "=x"(both.raw)
      : "m"(*reinterpret_cast<const std::array<std::uint8_t, 8>*>(row)));
  scale = hn::Set(kFloats, hn::GetLane(both));
  return both;
}
HWY_INLINE Vector bias_in(Biases sums) { return hn::Set(kFloats, hn::ExtractLane(sums, 1)); }
#else
using Biases = Vector;
inline constexpr Floats kBiases;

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

// A decoder loads a vector of a row's values or codes. The row's scale is multiplied by kGain, and
// `tidy` turns the sums of the products into the true sums.
template <Format kStored>
struct Decoder {
  static constexpr Format kFormat = kStored;
  static constexpr int kBits = bits_of(kFormat);
  static constexpr float kGain = 1;
  static constexpr bool kLoadsFours = false;  // One load serves four vectors.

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

  template <typename... Sums>
  static HWY_INLINE void tidy(Sums&... sums) {
    if constexpr (kFormat > Format::int8) ((sums = tidy_packed(sums)), ...);
    if constexpr (kFormat == Format::fp8)
      ((sums = hn::Mul(sums, hn::Set(kFloats, kFp8Scale))), ...);
  }
};

#if HWY_TARGET == HWY_AVX3
// Decodes int8 in fours of vectors, with no conversion: a code's bits, read as a float, are a
// subnormal number in proportion to it. Every factor is a power of two and every product is normal,
// so the sums are Decoder's to the last bit. Each lane has a word, and vector i takes its byte i.
struct SubnormalDecoder {
  static constexpr Format kFormat = Format::int8;
  static constexpr float kGain = 0x1p100F;  // Safe for any fp16, but not for any weight besides.
  static constexpr bool kLoadsFours = true;

  // Zen 5 multiplies subnormals at full speed, where Intel's cores call on microcode. A library in
  // this process may also have had the thread treat them as zeros.
  static bool is_usable() {
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect") &&
           _MM_GET_DENORMALS_ZERO_MODE() == _MM_DENORMALS_ZERO_OFF;
  }

  static HWY_INLINE Vector load(const std::uint8_t* values, std::size_t column) {
    const std::size_t byte = column / kMostLanes % 4;
    auto words =
        hn::LoadU(kWords, reinterpret_cast<const std::uint32_t*>(values + (column / 64 * 64)));
    asm("" : "+v"(words.raw));  // Or each of the four loads them again, across two lines.
    return hn::BitCast(kFloats, byte == 3 ? hn::ShiftRight<24>(words)
                                          : hn::And(words, hn::Set(kWords, 0xffU << (8 * byte))));
  }

  template <typename... Rest>
  static HWY_INLINE void tidy(Vector& a, Vector& b, Vector& c, Vector& d, Rest&... rest) {
    constexpr float kLowest = 0x1p49F;  // The lowest bit is worth 2^-149.
    a = hn::Mul(a, hn::Set(kFloats, kLowest));
    b = hn::Mul(b, hn::Set(kFloats, kLowest / 0x1p8F));
    c = hn::Mul(c, hn::Set(kFloats, kLowest / 0x1p16F));
    d = hn::Mul(d, hn::Set(kFloats, kLowest));
    interleave(a, c);
    interleave(b, d);
    interleave(a, b);
    interleave(c, d);
    if constexpr (sizeof...(rest) > 0) tidy(rest...);
  }

 private:
  // The two become one run of their lanes in turn.
  static HWY_INLINE void interleave(Vector& first, Vector& second) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    const Vector start{_mm512_permutex2var_ps(first.raw, low, second.raw)};
    second.raw = _mm512_permutex2var_ps(first.raw, high, second.raw);
    first = start;
  }
};
#endif

}  // namespace gpubench::cache_lookup::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
