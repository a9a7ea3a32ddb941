#include <deque>

#include "kernels/common/cpu_arithmetic.h"
#include "kernels/common/param_specs.h"
#include "kernels/gemm/cpu_kernel.h"
#include "kernels/gemm/engine.h"

namespace gpubench::gemm {
namespace {

// The threads share each product, or else take small ones each for itself.
class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const Setting& setting)
      : problem_(setting.problem),
        stream_(setting.stream),
        threads_(threads_of(setting.params)),
        is_paired_(problem_.dtype == Dtype::bf16 && has_bf16_dot()) {
    constexpr double kSmallProduct = 0x1p27;
    const std::int64_t words = is_paired_ ? ceil_div<std::int64_t>(problem_.k, 2) : problem_.k;
    works_alone_ = problem_.batch >= threads_ &&
                   setting.params.real("m") * setting.params.real("n") * setting.params.real("k") <
                       kSmallProduct;
    const auto allocate = [&](std::int64_t count) {
      return setting.device.allocate(Memory::device, count * size_of(problem_.sum_dtype()));
    };
    for (int i = 0; i < (works_alone_ ? threads_ : 1); ++i) {
      Shared& shared = shared_.emplace_back();
      shared.a = allocate(CpuProduct::packed_words(problem_.m, words));
      shared.b = allocate(CpuProduct::packed_words(problem_.n, words));
      shared.packed_a = shared.a.on(stream_);
      shared.packed_b = shared.b.on(stream_);
    }
    own_ = allocate(threads_ * CpuProduct::kOwnWords);
  }

  void multiply(const Operands& operands) override {
    std::byte* const own = own_.on(stream_);
    run_team(threads_, [&](TeamMember member) {
      Shared& shared = shared_[works_alone_ ? member.rank : 0];
      const TeamMember alone{.rank = 0, .size = 1};
      const auto [first, end] = (works_alone_ ? member : alone).share(problem_.batch);
      for (std::size_t index = first; index < end; ++index) {
        run_product({problem_, is_paired_, of_product(operands, static_cast<std::int64_t>(index)),
                     shared.packed_a, shared.packed_b, shared.next_tile},
                    own + (own_.size() / member.size * member.rank), works_alone_ ? alone : member);
      }
    });
  }

 private:
  struct Shared {
    Buffer a;
    Buffer b;
    std::byte* packed_a = nullptr;
    std::byte* packed_b = nullptr;
    std::atomic<std::int64_t> next_tile;
  };

  [[nodiscard]] Operands of_product(const Operands& all, std::int64_t index) const {
    const std::size_t output = problem_.output_at(index, 0, 0) * size_of(problem_.out_dtype);
    return {all.a + (problem_.a.at(index, 0, 0) * size_of(problem_.dtype)),
            all.b + (problem_.b.at(index, 0, 0) * size_of(problem_.dtype)), all.c + output,
            all.d + output};
  }

  Problem problem_;
  Stream& stream_;
  int threads_;
  bool is_paired_;
  bool works_alone_ = false;
  std::deque<Shared> shared_;
  Buffer own_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Setting& setting) {
  return std::make_unique<CpuEngine>(setting);
}

}  // namespace gpubench::gemm
