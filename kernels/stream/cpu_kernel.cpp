#include "kernels/stream/cpu_kernel.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stream/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::stream_workload::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each format says how its Stored elements become vectors of Real ones, and back.
template <typename T>
struct NativeFormat {
  using Stored = T;
  using Real = T;

  template <typename Tag>
  static HWY_INLINE auto widen(Tag /*tag*/, hn::Vec<Tag> stored) {
    return stored;
  }
  template <typename Tag>
  static HWY_INLINE auto narrow(Tag /*tag*/, hn::Vec<Tag> real) {
    return real;
  }
};

struct Fp16Format {
  using Stored = std::uint16_t;
  using Real = float;

  template <typename Tag>
  static HWY_INLINE auto widen(Tag tag, hn::Vec<hn::Rebind<Stored, Tag>> stored) {
    return hn::PromoteTo(tag, hn::BitCast(hn::Rebind<hwy::float16_t, Tag>(), stored));
  }
  template <typename Tag>
  static HWY_INLINE auto narrow(Tag /*tag*/, hn::Vec<Tag> real) {
    return hn::BitCast(hn::Rebind<Stored, Tag>(),
                       hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag>(), real));
  }
};

// The upper half of a float. Results are exact, so cutting off the lower half rounds nothing.
struct Bf16Format {
  using Stored = std::uint16_t;
  using Real = float;

  template <typename Tag>
  static HWY_INLINE auto widen(Tag tag, hn::Vec<hn::Rebind<Stored, Tag>> stored) {
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<Tag>(), stored)));
  }
  template <typename Tag>
  static HWY_INLINE auto narrow(Tag /*tag*/, hn::Vec<Tag> real) {
    const auto upper = hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<Tag>(), real));
    return hn::DemoteTo(hn::Rebind<Stored, Tag>(), hn::BitCast(hn::RebindToSigned<Tag>(), upper));
  }
};

// A part of the arrays.
template <typename Format>
struct Piece {
  using Stored = typename Format::Stored;
  using Real = typename Format::Real;
  using Wide = hn::CappedTag<Real, kLineBytes / sizeof(Real)>;
  using Single = hn::CappedTag<Real, 1>;
  static constexpr std::size_t kStep = kStepBytes / sizeof(Stored);

  const Stored* x;
  const Stored* y;
  std::size_t bytes;

  template <typename Tag>
  static HWY_INLINE auto load(Tag tag, const Stored* from) {
    return Format::widen(tag, hn::Load(hn::Rebind<Stored, Tag>(), from));
  }

  template <Op kOp, bool kAroundCache, typename Tag>
  HWY_INLINE void store_result(Tag tag, Stored* out, Real scalar, std::size_t i) const {
    auto result = load(tag, x + i);
    if constexpr (kOp == Op::mul) result = hn::Mul(hn::Set(tag, scalar), result);
    if constexpr (kOp == Op::triad) {
      result = hn::MulAdd(hn::Set(tag, scalar), load(tag, y + i), result);
    }
    if constexpr (kAroundCache) {
      hn::Stream(Format::narrow(tag, result), hn::Rebind<Stored, Tag>(), out + i);
    } else {
      hn::Store(Format::narrow(tag, result), hn::Rebind<Stored, Tag>(), out + i);
    }
  }

  // The copies that the step captures stay in registers, where a store cannot seem to change them.
  template <Op kOp, bool kAroundCache>
  void transform(Stored* out, Real scalar, CpuLoop loop) const {
    const auto step = [piece = *this, out, scalar](std::size_t offset) HWY_ATTR {
      for (std::size_t i = 0; i < kStep; i += hn::Lanes(Wide())) {
        piece.template store_result<kOp, kAroundCache>(Wide(), out, scalar,
                                                       (offset / sizeof(Stored)) + i);
      }
    };
    const std::size_t covered = kOp == Op::triad ? for_each_step(loop, bytes, step, x, y)
                                                 : for_each_step(loop, bytes, step, x);
    for (std::size_t i = covered / sizeof(Stored); i < bytes / sizeof(Stored); ++i) {
      store_result<kOp, false>(Single(), out, scalar, i);
    }
    if constexpr (kAroundCache) hwy::FlushStream();
  }

  [[nodiscard]] Real dot(CpuLoop loop) const {
    const Wide tag;
    auto sums = hn::Zero(tag);
    const auto step = [&](std::size_t offset) HWY_ATTR {
      // A sum of its own, so that a step does not wait for the one before.
      auto own = hn::Zero(tag);
      for (std::size_t i = 0; i < kStep; i += hn::Lanes(tag)) {
        const std::size_t at = (offset / sizeof(Stored)) + i;
        own = hn::MulAdd(load(tag, x + at), load(tag, y + at), own);
      }
      sums = hn::Add(sums, own);
    };
    const std::size_t covered = for_each_step(loop, bytes, step, x, y);
    Real sum = hn::GetLane(hn::SumOfLanes(tag, sums));
    for (std::size_t i = covered / sizeof(Stored); i < bytes / sizeof(Stored); ++i) {
      sum += hn::GetLane(load(Single(), x + i)) * hn::GetLane(load(Single(), y + i));
    }
    return sum;
  }
};

// Gives the sum of dot.
template <typename Format, Op kOp>
[[gnu::flatten]] typename Format::Real run_piece(const StreamArgs& args, CpuLoop loop,
                                                 std::size_t begin, std::size_t end) {
  using Stored = typename Format::Stored;
  const std::size_t first = begin / sizeof(Stored);
  const Piece<Format> piece{.x = static_cast<const Stored*>(args.x) + first,
                            .y = static_cast<const Stored*>(args.y) + first,
                            .bytes = end - begin};
  if constexpr (kOp == Op::dot) {
    return piece.dot(loop);
  } else {
    Stored* const out = static_cast<Stored*>(args.out) + first;
    const auto scalar = static_cast<typename Format::Real>(args.scalar);
    if (loop.around_cache) {
      piece.template transform<kOp, true>(out, scalar, loop);
    } else {
      piece.template transform<kOp, false>(out, scalar, loop);
    }
    return 0;
  }
}

// Threads rarely get equal bandwidth, so the quicker take pieces from the slower. Short shares stay
// with their threads, which may have them in cache.
template <typename Format, Op kOp>
void run_op(const StreamArgs& args, CpuLoop loop, WorkQueue* queues, TeamMember member) {
  constexpr std::size_t kPieceBytes = std::size_t{512} << 10U;
  constexpr std::size_t kFewestPieces = 8;
  const auto bytes = static_cast<std::size_t>(args.bytes);
  typename Format::Real sum = 0;
  if (member.size == 1 || bytes < member.size * kFewestPieces * kPieceBytes) {
    const auto [begin, end] = member.share(bytes, kStepBytes);
    sum = run_piece<Format, kOp>(args, loop, begin, end);
  } else {
    WorkRound round(queues, member, static_cast<std::int64_t>(ceil_div(bytes, kPieceBytes)));
    while (const std::optional<WorkRound::Task> task = round.take()) {
      const std::size_t begin = task->index * kPieceBytes;
      sum += run_piece<Format, kOp>(args, loop, begin, std::min(bytes, begin + kPieceBytes));
    }
  }
  if constexpr (kOp == Op::dot) static_cast<typename Format::Real*>(args.out)[member.rank] = sum;
}

template <typename Format>
void run_format(Op op, const StreamArgs& args, CpuLoop loop, WorkQueue* queues, TeamMember member) {
  if (op == Op::copy) {
    run_op<NativeFormat<typename Format::Stored>, Op::copy>(args, loop, queues, member);
  } else if (op == Op::mul) {
    run_op<Format, Op::mul>(args, loop, queues, member);
  } else if (op == Op::dot) {
    run_op<Format, Op::dot>(args, loop, queues, member);
  } else {
    run_op<Format, Op::triad>(args, loop, queues, member);  // Which, with a scalar of 1, is add.
  }
}

void run_vectors(const Problem& problem, const StreamArgs& args, CpuLoop loop, WorkQueue* queues,
                 TeamMember member) {
  if (problem.dtype == Dtype::fp64) {
    run_format<NativeFormat<double>>(problem.op, args, loop, queues, member);
  } else if (problem.dtype == Dtype::fp32) {
    run_format<NativeFormat<float>>(problem.op, args, loop, queues, member);
  } else if (problem.dtype == Dtype::fp16) {
    run_format<Fp16Format>(problem.op, args, loop, queues, member);
  } else {
    run_format<Bf16Format>(problem.op, args, loop, queues, member);
  }
}

}  // namespace
}  // namespace gpubench::stream_workload::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::stream_workload {

HWY_EXPORT(run_vectors);

void run_share(const Problem& problem, const StreamArgs& args, CpuLoop loop, WorkQueue* queues,
               TeamMember member) {
  HWY_DYNAMIC_DISPATCH(run_vectors)(problem, args, loop, queues, member);
}

}  // namespace gpubench::stream_workload
#endif
