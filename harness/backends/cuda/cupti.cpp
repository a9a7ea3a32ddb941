#include "backends/cuda/cupti.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "backends/cuda/cupti_abi.h"
#include "device/vendor_libraries.h"

namespace gpubench::cupti {
namespace {

[[noreturn]] void give_up(const std::string& why) { throw CaseFailure(Failure::bad_timer, why); }

template <typename T>
T field_at(const std::byte* record, std::size_t offset) {
  std::array<std::byte, sizeof(T)> bytes{};
  std::copy_n(record + offset, bytes.size(), bytes.begin());
  return std::bit_cast<T>(bytes);
}

struct FilledBuffer {
  std::unique_ptr<std::uint64_t[]> words;  // NOLINT(*-avoid-c-arrays): aligned, and not zeroed.
  std::size_t bytes;
};

// CUPTI's own thread may hand a buffer back, even while the process exits.
struct Inbox {
  std::mutex mutex;
  std::vector<FilledBuffer> buffers;
};

Inbox& inbox() {
  static Inbox& kept = *new Inbox;
  return kept;
}

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  constexpr std::size_t kWords = std::size_t{1} << 17U;
  *buffer = reinterpret_cast<std::uint8_t*>(new (std::nothrow) std::uint64_t[kWords]);
  *size = kWords * sizeof(std::uint64_t);
  *most_records = 0;
}

void take_back_buffer(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                      std::size_t /*size*/, std::size_t filled) {
  const std::scoped_lock lock(inbox().mutex);
  FilledBuffer& added = inbox().buffers.emplace_back();
  added.words.reset(reinterpret_cast<std::uint64_t*>(buffer));
  added.bytes = filled;
}

void ignore_callback(void* /*own*/, int /*domain*/, std::uint32_t /*id*/, const void* /*data*/) {}

class CuptiTracer final : public Tracer {
 public:
  explicit CuptiTracer(SharedLibrary library) : library_(std::move(library)) {
    std::uint32_t version = 0;
    call("cuptiGetVersion", &version);
    if (version < kOldestVersion || version > kNewestVersion) {
      give_up(fmt::format(
          "this CUPTI's API is {}, and gpubench knows the records of CUDA 12 and 13", version));
    }
    // No callback is wanted. Subscribing is how clients of CUPTI keep out of each other's way.
    void* subscriber = nullptr;
    const int result =
        attempt("cuptiSubscribe", &subscriber, &ignore_callback, static_cast<void*>(nullptr));
    if (result == kMultipleSubscribers)
      give_up("a profiler, a debugger or a sanitizer holds CUPTI, which serves only one client");
    check(result, "cuptiSubscribe");
    call("cuptiActivityRegisterCallbacks", &lend_buffer, &take_back_buffer);
    for (const Kind kind : {Kind::driver, Kind::runtime, Kind::concurrent_kernel, Kind::memcpy,
                            Kind::peer_memcpy, Kind::memset}) {
      call("cuptiActivityEnable", kind);
    }
  }

  std::vector<Activity> take() override {
    call("cuptiActivityFlushAll", kFlushForced);
    std::size_t dropped = 0;
    call("cuptiActivityGetNumDroppedRecords", static_cast<void*>(nullptr), 0U, &dropped);
    if (dropped > 0) give_up(fmt::format("CUPTI dropped {} records", dropped));
    std::vector<FilledBuffer> buffers;
    {
      const std::scoped_lock lock(inbox().mutex);
      buffers.swap(inbox().buffers);
    }
    Records records;
    for (const FilledBuffer& buffer : buffers) {
      std::byte* record = nullptr;
      int result = kSuccess;
      while ((result = next_record_(buffer.words.get(), buffer.bytes, &record)) == kSuccess)
        read(record, records);
      if (result != kNoMoreRecords) check(result, "cuptiActivityGetNextRecord");
    }
    for (std::size_t i = 0; i < records.work.size(); ++i) {
      const auto queued = records.calls.find(records.correlations[i]);
      if (queued != records.calls.end()) records.work[i].queued_ns = queued->second;
    }
    return std::move(records.work);
  }

 private:
  struct Records {
    std::vector<Activity> work;
    std::vector<std::uint32_t> correlations;                 // Of each of those.
    std::unordered_map<std::uint32_t, std::uint64_t> calls;  // Their starts, by correlation.
  };

  template <typename... Args>
  using Function = int (*)(Args...);

  template <typename... Args>
  Function<Args...> function(const char* name) const {
    const auto found = library_.find<Function<Args...>>(name);
    if (found == nullptr) give_up(fmt::format("this CUPTI has no {}", name));
    return found;
  }
  template <typename... Args>
  int attempt(const char* name, Args... args) const {
    return function<Args...>(name)(args...);
  }
  void call(const char* name, auto... args) const { check(attempt(name, args...), name); }

  void check(int result, const char* name) const {
    if (result == kSuccess) return;
    const char* text = "an unknown error";
    attempt("cuptiGetResultString", result, &text);
    give_up(fmt::format("{} returned {}", name, text));
  }

  void read(const std::byte* record, Records& records) {
    const auto add = [&](const WorkLayout& layout, std::string name) {
      const std::uint64_t device = field_at<std::uint32_t>(record, layout.device);
      records.work.push_back(
          {.name = std::move(name),
           .start_ns = field_at<std::uint64_t>(record, layout.start),
           .end_ns = field_at<std::uint64_t>(record, layout.end),
           .stream = (device << 32U) | field_at<std::uint32_t>(record, layout.stream)});
      records.correlations.push_back(field_at<std::uint32_t>(record, layout.correlation));
    };
    switch (field_at<Kind>(record, 0)) {
      case Kind::concurrent_kernel:
        add(kKernelLayout, readable(field_at<const char*>(record, kKernelName)));
        break;
      case Kind::memcpy:
        add(kCopyOrFillLayout, "memcpy");
        break;
      case Kind::peer_memcpy:
        add(kPeerCopyLayout, "memcpy between GPUs");
        break;
      case Kind::memset:
        add(kCopyOrFillLayout, "memset");
        break;
      case Kind::driver:
      case Kind::runtime:
        if (const auto start = field_at<std::uint64_t>(record, kCallStart); start != 0)
          records.calls.emplace(field_at<std::uint32_t>(record, kCallCorrelation), start);
    }
  }

  const std::string& readable(const char* symbol) {
    const auto [entry, is_new] = names_.try_emplace(symbol != nullptr ? symbol : "a kernel");
    if (!is_new) return entry->second;
    // Any other name might be read as that of a type, as "f" is of float.
    const std::unique_ptr<char, decltype(&std::free)> plain(
        entry->first.starts_with("_Z") ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                                       : nullptr,
        &std::free);
    return entry->second = plain ? plain.get() : entry->first;
  }

  SharedLibrary library_;
  Function<void*, std::size_t, std::byte**> next_record_ =
      function<void*, std::size_t, std::byte**>("cuptiActivityGetNextRecord");
  std::map<std::string, std::string> names_;
};

}  // namespace

Tracer& tracer(const DeviceInfo& device) {
  const FoundLibrary& found = open_library(VendorLibrary::cupti, device);
  if (!found.library || !found.problem.empty()) give_up(found.problem);
  static CuptiTracer started(*found.library);
  return started;
}

}  // namespace gpubench::cupti
