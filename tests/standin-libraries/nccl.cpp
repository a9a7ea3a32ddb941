// A stand-in for NCCL and RCCL, with the declarations of NVIDIA's header. It shows that gpubench
// calls them as the interface says, and nothing of the real libraries. A group is carried out by
// the host when it ends.
//
// STANDIN_NCCL_FAULT makes the last rank get one `element` wrong, every sum leave out that rank
// (`absent`), an all-gather `hang`, or the library `not_start`.
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "support.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct ncclComm {
  int rank;
  int ranks;
  int device;
};

namespace standin {
namespace {

enum class Kind : std::uint8_t { all_reduce, reduce_scatter, all_gather, broadcast, send, receive };

struct Call {
  Kind kind;
  const void* sent;
  void* received;
  std::size_t count;
  ncclDataType_t type;
  int peer;  // Or the root.
  ncclComm* own;
  cudaStream_t stream;
  std::vector<std::byte> input{};  // NOLINT(*-redundant-member-init): GCC warns without it.
};

bool is_grouped = false;
std::vector<Call> calls;

Type type_of(ncclDataType_t type) {
  static const std::map<ncclDataType_t, Type> kTypes{
      {ncclInt8, {1}},      {ncclUint8, {1}},     {ncclInt32, {4}},     {ncclUint32, {4}},
      {ncclInt64, {8}},     {ncclUint64, {8}},    {ncclFloat16, kFp16}, {ncclFloat32, kFp32},
      {ncclFloat64, kFp64}, {ncclBfloat16, kBf16}};
  return kTypes.at(type);
}

template <typename Work>
void on_device_of(const Call& call, const Work& work) {
  if (kForAmd) {
    driver("hipSetDevice", call.own->device);
    work();
    return;
  }
  void* context = nullptr;
  driver("cuDevicePrimaryCtxRetain", &context, call.own->device);
  driver("cuCtxPushCurrent_v2", context);
  work();
  driver("cuCtxPopCurrent_v2", &context);
  driver("cuDevicePrimaryCtxRelease_v2", call.own->device);
}

std::vector<std::byte> add_up(const Call& call, std::size_t first) {
  const Type type = type_of(call.type);
  std::vector<std::byte> sums(call.count * type.bytes);
  const int ranks = call.own->ranks - (has_setting("STANDIN_NCCL_FAULT", "absent") ? 1 : 0);
  for (std::int64_t i = 0; std::cmp_less(i, call.count); ++i) {
    double sum = 0;
    for (const Call& each : calls) {
      if (each.own->rank < ranks)
        sum += type.load(each.input.data(), static_cast<std::int64_t>(first) + i);
    }
    type.store(sums.data(), i, sum);
  }
  return sums;
}

std::vector<std::byte> output_of(const Call& call) {
  if (call.kind == Kind::all_reduce) return add_up(call, 0);
  if (call.kind == Kind::reduce_scatter) return add_up(call, call.own->rank * call.count);
  std::vector<std::byte> output;
  for (int rank = 0; rank < call.own->ranks; ++rank) {
    if (call.kind != Kind::all_gather && rank != call.peer) continue;
    const auto sender = std::ranges::find_if(calls, [&](const Call& each) {
      return each.own->rank == rank && (call.kind != Kind::receive ||
                                        (each.kind == Kind::send && each.peer == call.own->rank));
    });
    if (sender == calls.end()) std::abort();  // The real library would hang.
    output.insert(output.end(), sender->input.begin(), sender->input.end());
  }
  return output;
}

// One thread may drive several GPUs only within a group.
ncclResult_t add(Call call) {
  if (!is_grouped || call.stream == nullptr) return ncclInvalidUsage;
  if (call.kind != Kind::receive) {
    const std::size_t parts = call.kind == Kind::reduce_scatter ? call.own->ranks : 1;
    call.input.resize(parts * call.count * type_of(call.type).bytes);
    on_device_of(call,
                 [&] { download(call.input.data(), call.sent, call.input.size(), call.stream); });
  }
  calls.push_back(std::move(call));
  return ncclSuccess;
}

// Buffers may overlap only so that the smaller is the rank's own part of the larger.
bool overlaps_wrongly(const void* part, const void* whole, std::size_t bytes, const ncclComm& own) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(part) - reinterpret_cast<std::uintptr_t>(whole);
  return offset < bytes * own.ranks && offset != bytes * own.rank;
}

}  // namespace
}  // namespace standin

using standin::add;
using standin::Kind;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION(2, 27, 3);
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "unhandled system error" : "invalid usage";
}

ncclResult_t ncclCommInitAll(ncclComm_t* all, int count, const int* devices) {
  if (standin::has_setting("STANDIN_NCCL_FAULT", "not_start")) return ncclSystemError;
  std::fprintf(stderr, "standin-nccl: started %d ranks\n", count);
  static std::deque<ncclComm> started;
  for (int rank = 0; rank < count; ++rank)
    all[rank] = &started.emplace_back(ncclComm{rank, count, devices[rank]});
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*own*/, ncclResult_t* error) {
  return *error = ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  standin::is_grouped = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  for (const standin::Call& call : standin::calls) {
    if (call.kind == Kind::send) continue;
    while (call.kind == Kind::all_gather && standin::has_setting("STANDIN_NCCL_FAULT", "hang"))
      pause();
    std::vector<std::byte> output = output_of(call);
    if (standin::has_setting("STANDIN_NCCL_FAULT", "element") &&
        call.own->rank + 1 == call.own->ranks)
      output.back() ^= std::byte{1};
    on_device_of(call, [&] {
      standin::enqueue_upload(call.received, output.data(), output.size(), call.stream);
      standin::wait_for(call.stream);
    });
  }
  standin::calls.clear();
  standin::is_grouped = false;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sent, void* received, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t own, cudaStream_t stream) {
  if (op != ncclSum) return ncclInvalidArgument;
  return add({Kind::all_reduce, sent, received, count, type, 0, own, stream});
}

ncclResult_t ncclReduceScatter(const void* sent, void* received, std::size_t count,
                               ncclDataType_t type, ncclRedOp_t op, ncclComm_t own,
                               cudaStream_t stream) {
  if (op != ncclSum ||
      standin::overlaps_wrongly(received, sent, count * standin::type_of(type).bytes, *own))
    return ncclInvalidArgument;
  return add({Kind::reduce_scatter, sent, received, count, type, 0, own, stream});
}

ncclResult_t ncclAllGather(const void* sent, void* received, std::size_t count, ncclDataType_t type,
                           ncclComm_t own, cudaStream_t stream) {
  if (standin::overlaps_wrongly(sent, received, count * standin::type_of(type).bytes, *own))
    return ncclInvalidArgument;
  return add({Kind::all_gather, sent, received, count, type, 0, own, stream});
}

ncclResult_t ncclBroadcast(const void* sent, void* received, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t own, cudaStream_t stream) {
  return add({Kind::broadcast, sent, received, count, type, root, own, stream});
}

ncclResult_t ncclSend(const void* sent, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t own, cudaStream_t stream) {
  return add({Kind::send, sent, nullptr, count, type, peer, own, stream});
}

ncclResult_t ncclRecv(void* received, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t own, cudaStream_t stream) {
  return add({Kind::receive, nullptr, received, count, type, peer, own, stream});
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
