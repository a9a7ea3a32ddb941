#include "kernels/collective/communicators.h"

#include <fmt/format.h>

#include <map>

#include "core/heartbeat.h"

namespace gpubench::collective {

Communicators& Communicators::of(Device& device, Stream& stream, const std::vector<int>& gpus) {
  struct Kept {
    std::weak_ptr<Stream> stream;
    std::unique_ptr<Communicators> communicators;
  };
  static std::map<std::vector<int>, Kept> all;
  Kept& kept = all[gpus];
  if (kept.stream.lock().get() != &stream) {
    kept.communicators = std::make_unique<Communicators>(device.info(), gpus);
    kept.stream = stream.weak_from_this();
  }
  return *kept.communicators;
}

Communicators::Communicators(const DeviceInfo& device, const std::vector<int>& gpus)
    : library_(require_library(library_for(device), device)), ranks_(gpus.size()) {
  const LongStep step;
  call(functions_.start, ranks_.data(), static_cast<int>(gpus.size()), gpus.data());
}

void Communicators::check(int status, const char* function) const {
  if (status == 0) return;
  throw CaseFailure(Failure::fault, fmt::format("{} failed: {}; NCCL_DEBUG=WARN shows why",
                                                function, functions_.error_text(library_, status)));
}

void Communicators::enqueue_rank(const Exchange& exchange, const RankBuffers& rank,
                                 nccl::Communicator own) const {
  constexpr int kRoot = 0;
  const auto& [sent, received, stream] = rank;
  const std::size_t part = exchange.part();
  const int type = nccl::type_of(exchange.dtype);
  switch (exchange.op) {
    case Op::all_reduce:
      call(functions_.all_reduce, sent, received, part, type, nccl::kSum, own, stream);
      return;
    case Op::reduce_scatter:
      call(functions_.reduce_scatter, sent, received, part, type, nccl::kSum, own, stream);
      return;
    case Op::broadcast:
      call(functions_.broadcast, sent, received, part, type, kRoot, own, stream);
      return;
    case Op::all_gather:
      call(functions_.all_gather, sent, received, part, type, own, stream);
      return;
    case Op::all_to_all:
      break;
  }
  for (int peer = 0; peer < exchange.ranks(); ++peer) {
    const std::size_t offset = exchange.bytes(peer * exchange.part());
    call(functions_.send, sent + offset, part, type, peer, own, stream);
    call(functions_.receive, received + offset, part, type, peer, own, stream);
  }
}

void Communicators::enqueue(const Exchange& exchange, std::span<const RankBuffers> ranks) const {
  call(functions_.begin_group);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    enqueue_rank(exchange, ranks[rank], ranks_[rank]);
  call(functions_.end_group);
}

void Communicators::check_health() const {
  for (nccl::Communicator rank : ranks_) {
    int status = 0;
    call(functions_.late_error, rank, &status);
    check(status, "a collective");
  }
}

int Communicators::version() const {
  int code = 0;
  call(functions_.version, &code);
  return code;
}

}  // namespace gpubench::collective
