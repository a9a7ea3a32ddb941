// CUPTI's activity interface, with the records of its own header and the rules in its comments.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string_view>

#include "model/machine.h"
#include "model/timing.h"

namespace {

using standin::Traced;
using standin::TracedKind;

struct Client {
  bool has_subscribed = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::set<std::string> names;  // Records point to them.
};

Client& GetClient() {
  static Client& client = *new Client;
  return client;
}

bool HasFault(std::string_view name) {
  const char* const chosen = std::getenv("STANDIN_CUPTI_FAULT");
  return chosen != nullptr && chosen == name;
}

std::uint64_t Timestamp(double ns) {
  if (HasFault("slow_clock")) ns *= 0.9;
  return (standin::kGlobalTimerOriginNs / 2) + static_cast<std::uint64_t>(ns);
}

std::size_t SizeOf(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(CUpti_ActivityKernel10);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    default:
      return sizeof(CUpti_ActivityAPI);
  }
}

// Fields that the model lacks hold junk, so that reading the wrong one shows.
template <typename Record>
Record RecordOf(CUpti_ActivityKind kind, const Traced& traced) {
  Record record{};
  std::memset(&record, 0x5a, sizeof record);
  record.kind = kind;
  record.start = Timestamp(traced.start_ns);
  record.end = Timestamp(traced.end_ns);
  record.correlationId = traced.correlation;
  if constexpr (requires { record.streamId; }) {
    record.deviceId = traced.device;
    record.streamId = traced.stream;
  }
  if constexpr (requires { record.name; }) {
    record.name = GetClient().names.insert(traced.name).first->c_str();
    if (HasFault("no_times") && !traced.name.starts_with("measure_")) record.start = record.end = 0;
  }
  return record;
}

// Asks the client for buffers, and gives each back when it is full.
class Writer {
 public:
  explicit Writer(const Client& client) : request_(client.request), complete_(client.complete) {}

  template <typename Record>
  void Add(CUpti_ActivityKind kind, const Traced& traced) {
    if (!GetClient().kinds.contains(kind)) return;
    if (filled_ + sizeof(Record) > size_) Flush();
    if (buffer_ == nullptr) {
      std::size_t most_records = 0;
      request_(&buffer_, &size_, &most_records);
    }
    const auto record = RecordOf<Record>(kind, traced);
    std::memcpy(buffer_ + filled_, &record, sizeof record);
    filled_ += sizeof record;
  }

  void Flush() {
    if (buffer_ != nullptr) complete_(nullptr, 0, buffer_, size_, filled_);
    buffer_ = nullptr;
    size_ = filled_ = 0;
  }

 private:
  CUpti_BuffersCallbackRequestFunc request_;
  CUpti_BuffersCallbackCompleteFunc complete_;
  std::uint8_t* buffer_ = nullptr;
  std::size_t size_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's are in camel case.
CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = HasFault("new_version") ? 140'000 : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "an error of the stand-in for CUPTI";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*own*/) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const bool is_taken = std::exchange(GetClient().has_subscribed, true) || HasFault("taken");
  return is_taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  GetClient().request = request;
  GetClient().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(standin::GetMachine().lock);
  GetClient().kinds.insert(kind);
  standin::GetMachine().trace.Start();
  return CUPTI_SUCCESS;
}

// It waits for nothing, so work that has not run is not reported. The order is not that of time.
CUptiResult cuptiActivityFlushAll(std::uint32_t /*flag*/) {
  const Client& client = GetClient();
  if (client.request == nullptr || client.complete == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  Writer writer(client);
  const std::scoped_lock lock(standin::GetMachine().lock);
  std::vector<Traced> all = standin::GetMachine().trace.Take();
  std::ranges::reverse(all);
  for (const Traced& each : all) {
    switch (each.kind) {
      case TracedKind::kCall:
        writer.Add<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_DRIVER, each);
        break;
      case TracedKind::kKernel:
        writer.Add<CUpti_ActivityKernel10>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, each);
        break;
      case TracedKind::kCopy:
        writer.Add<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, each);
        break;
      case TracedKind::kPeerCopy:
        writer.Add<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, each);
        break;
      case TracedKind::kFill:
        writer.Add<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, each);
    }
  }
  writer.Flush();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t filled,
                                       CUpti_Activity** record) {
  if (buffer == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  std::uint8_t* const next =
      *record == nullptr ? buffer
                         : reinterpret_cast<std::uint8_t*>(*record) + SizeOf((*record)->kind);
  if (next >= buffer + filled) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  *dropped = HasFault("drops") ? 1 : 0;
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
