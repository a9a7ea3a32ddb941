// Turns runs of elements into the CPU kernel's words. Highway includes this once for each
// instruction set, and toggles the guard between them.
#if defined(GPUBENCH_GEMM_CPU_PACKING) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUBENCH_GEMM_CPU_PACKING
#undef GPUBENCH_GEMM_CPU_PACKING
#else
#define GPUBENCH_GEMM_CPU_PACKING
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fp8.h"
#include "kernels/common/cpu_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gpubench::gemm::HWY_NAMESPACE {

using namespace vectors::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

template <typename Word, typename Element>
HWY_INLINE void widen_run(const Element* from, std::int64_t count, Word* to) {
  const hn::CappedTag<Word, kMostLanes> words;
  const hn::Rebind<Element, decltype(words)> elements;
  const auto widen = [&](const Element* first) HWY_ATTR {
    if constexpr (std::is_same_v<Word, Element>) {
      return hn::LoadU(words, first);
    } else {
      return hn::PromoteTo(words, hn::LoadU(elements, first));
    }
  };
  const auto step = static_cast<std::int64_t>(hn::Lanes(words));
  std::int64_t i = 0;
  for (; i + step <= count; i += step) hn::StoreU(widen(from + i), words, to + i);
  if (i == count) return;
  std::array<Element, kMostLanes> last{};
  std::array<Word, kMostLanes> wide{};
  std::copy(from + i, from + count, last.begin());
  hn::StoreU(widen(last.data()), words, wide.data());
  std::copy_n(wide.begin(), count - i, to + i);
}

// A packer has `along`, for a run of one line, and `across`, for one word of neighbouring lines.
// There the depth's next elements are `next` further on, or at zero if the depth has ended.
template <typename Number, typename Stored>
struct Widening {
  using Word = Number;
  using Element = Stored;
  static constexpr std::int64_t kInWord = 1;

  static HWY_INLINE void along(const Element* from, std::int64_t count, Word* to) {
    widen_run(from, count, to);
  }
  static HWY_INLINE void across(const Element* from, std::int64_t /*next*/, std::int64_t count,
                                Word* to) {
    widen_run(from, count, to);
  }
};

class Fp8Widening {
 public:
  using Word = float;
  using Element = std::uint8_t;
  static constexpr std::int64_t kInWord = 1;

  explicit Fp8Widening(Dtype dtype) : values_(&tables().at(index_of(dtype))) {}

  void along(const Element* from, std::int64_t count, Word* to) const {
    for (std::int64_t i = 0; i < count; ++i) to[i] = (*values_)[from[i]];
  }
  void across(const Element* from, std::int64_t /*next*/, std::int64_t count, Word* to) const {
    along(from, count, to);
  }

 private:
  using Table = std::array<float, 256>;

  static std::size_t index_of(Dtype dtype) {
    return static_cast<std::size_t>(dtype) - static_cast<std::size_t>(Dtype::fp8_e4m3);
  }
  static std::array<Table, 4> make_tables() {
    std::array<Table, 4> all{};
    for (const Dtype dtype :
         {Dtype::fp8_e4m3, Dtype::fp8_e5m2, Dtype::fp8_e4m3fnuz, Dtype::fp8_e5m2fnuz}) {
      for (std::uint8_t bits = 0; float& value : all.at(index_of(dtype)))
        value = static_cast<float>(from_fp8(dtype, bits++));
    }
    return all;
  }
  static const std::array<Table, 4>& tables() {
    static const std::array<Table, 4> kTables = make_tables();
    return kTables;
  }

  const Table* values_;
};

struct Bf16Pairing {
  using Word = float;
  using Element = std::uint16_t;
  static constexpr std::int64_t kInWord = 2;

  static HWY_INLINE void along(const Element* from, std::int64_t count, Word* to) {
    to[(count - 1) / 2] = 0;
    std::memcpy(to, from, count * sizeof(Element));
  }
  static HWY_INLINE void across(const Element* from, std::int64_t next, std::int64_t count,
                                Word* to) {
    const hn::RebindToUnsigned<Floats> words;
    const hn::Rebind<Element, Floats> elements;
    std::int64_t i = 0;
    for (; next != 0 && i + lanes() <= count; i += lanes()) {
      const auto low = hn::PromoteTo(words, hn::LoadU(elements, from + i));
      const auto high = hn::PromoteTo(words, hn::LoadU(elements, from + next + i));
      hn::StoreU(hn::BitCast(kFloats, hn::Or(low, hn::ShiftLeft<16>(high))), kFloats, to + i);
    }
    for (; i < count; ++i) {
      const std::array<Element, 2> pair{from[i], next != 0 ? from[next + i] : Element{0}};
      std::memcpy(to + i, pair.data(), sizeof(pair));
    }
  }
};

template <typename Word>
using Quad [[gnu::vector_size(4 * sizeof(Word))]] = Word;

// to[j][i] = from[i][j], in squares of four. Both must have room for whole squares.
template <typename Word>
HWY_INLINE void transpose(const Word* from, std::int64_t from_step, std::int64_t rows,
                          std::int64_t columns, Word* to, std::int64_t to_step) {
  for (std::int64_t j = 0; j < columns; j += 4) {
    for (std::int64_t i = 0; i < rows; i += 4) {
      Quad<Word> in[4];  // NOLINT(*-avoid-c-arrays): a template would drop the attribute.
      for (int row = 0; row < 4; ++row)
        std::memcpy(&in[row], from + ((i + row) * from_step) + j, sizeof(in[row]));
      const auto low = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
      const auto high = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
      const auto other_low = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
      const auto other_high = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
      in[0] = __builtin_shufflevector(low, other_low, 0, 1, 4, 5);
      in[1] = __builtin_shufflevector(low, other_low, 2, 3, 6, 7);
      in[2] = __builtin_shufflevector(high, other_high, 0, 1, 4, 5);
      in[3] = __builtin_shufflevector(high, other_high, 2, 3, 6, 7);
      for (int row = 0; row < 4; ++row)
        std::memcpy(to + ((j + row) * to_step) + i, &in[row], sizeof(in[row]));
    }
  }
}

}  // namespace gpubench::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
