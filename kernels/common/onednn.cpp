#include "kernels/common/onednn.h"

#include <fmt/format.h>

namespace gpubench {
namespace {

using In = Onednn::In;

struct OnednnVersion {
  int major;
  int minor;
  int patch;
  const char* hash;
  unsigned cpu_runtime;
  unsigned gpu_runtime;
};

const VendorFunction<const OnednnVersion*()> kVersion{"dnnl_version"};
const VendorFunction<void(int)> kSetThreads{"omp_set_num_threads"};  // Of the OpenMP that it links.
const VendorFunction<int(void**, int, std::size_t)> kCreateEngine{"dnnl_engine_create"};
const VendorFunction<int(void**, void*, unsigned)> kCreateStream{"dnnl_stream_create"};
const VendorFunction<int(void*)> kWait{"dnnl_stream_wait"};
const VendorFunction<int(void**)> kCreateAttributes{"dnnl_primitive_attr_create"};
const VendorFunction<int(void*, int)> kSetScratchpad{"dnnl_primitive_attr_set_scratchpad_mode"};
const VendorFunction<int(void*, int)> kSetMath{"dnnl_primitive_attr_set_fpmath_mode"};
const VendorFunction<int(void**, int, const std::int64_t*, int, const std::int64_t*)>
    kStridedLayout{"dnnl_memory_desc_create_with_strides"};
const VendorFunction<int(void**, int, const std::int64_t*, int, int)> kTaggedLayout{
    "dnnl_memory_desc_create_with_tag"};
const VendorFunction<std::size_t(In)> kBytesOf{"dnnl_memory_desc_get_size"};
const VendorFunction<int(void**, In, void*, void*)> kCreateMemory{"dnnl_memory_create"};
const VendorFunction<In(In, int, int)> kQueryLayout{"dnnl_primitive_desc_query_md"};
const VendorFunction<int(void**, In)> kCreatePrimitive{"dnnl_primitive_create"};
const VendorFunction<int(In, void*, int, const Onednn::Argument*)> kExecute{
    "dnnl_primitive_execute"};

// The constants here are from dnnl_types.h and dnnl_common_types.h.
int onednn_type_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::fp16:
      return 1;
    case Dtype::bf16:
      return 2;
    case Dtype::fp32:
      return 3;
    case Dtype::int32:
      return 4;
    case Dtype::int8:
      return 5;
    case Dtype::fp64:
      return 7;
    case Dtype::fp8_e5m2:
      return 9;
    case Dtype::fp8_e4m3:
      return 10;
    default:
      throw CaseFailure(Failure::declined, fmt::format("oneDNN has no {}", name_of(dtype)));
  }
}

}  // namespace

Onednn::Onednn(const DeviceInfo& device, int threads, const char* primitive)
    : library_(require_library(VendorLibrary::onednn, device)), primitive_(primitive) {
  constexpr int kCpuEngine = 1;
  constexpr unsigned kInOrder = 1;
  constexpr int kUsersScratchpad = 1;
  constexpr int kStrictMath = 0;
  constexpr unsigned kSequential = 1;
  constexpr unsigned kOpenMp = 2;
  const OnednnVersion version = *kVersion(library_);
  if (version.major != 3) {
    throw CaseFailure(Failure::declined,
                      fmt::format("this is oneDNN {}, and 3 is needed", version.major));
  }
  version_ = (10'000 * version.major) + (100 * version.minor) + version.patch;
  if (version.cpu_runtime == kOpenMp) {
    kSetThreads(library_, threads);
  } else if (version.cpu_runtime != kSequential || threads != 1) {
    throw CaseFailure(Failure::declined,
                      "this build of oneDNN does not use OpenMP, so its threads cannot be set");
  }
  engine_ = create(kCreateEngine, "dnnl_engine_destroy", kCpuEngine, std::size_t{0});
  stream_ = create(kCreateStream, "dnnl_stream_destroy", engine_, kInOrder);
  attributes_ = create(kCreateAttributes, "dnnl_primitive_attr_destroy");
  call(kSetScratchpad, attributes_, kUsersScratchpad);  // Or each call would allocate one.
  call(kSetMath, attributes_, kStrictMath);             // Whatever the environment says.
}

// In the reverse order of their making.
Onednn::~Onednn() {
  while (!objects_.empty()) objects_.pop_back();
}

void Onednn::check(int status, const char* function) const {
  constexpr int kOutOfMemory = 1;
  constexpr int kUnimplemented = 3;
  if (status == 0) return;
  if (status == kUnimplemented) {
    throw CaseFailure(
        Failure::declined,
        fmt::format("oneDNN has no {} of this dtype and shape for this processor", primitive_));
  }
  throw CaseFailure(status == kOutOfMemory ? Failure::out_of_memory : Failure::fault,
                    fmt::format("{} returned {}", function, status));
}

void* Onednn::layout(const Dims& dims, Dtype dtype, const Dims& strides) {
  return create(kStridedLayout, "dnnl_memory_desc_destroy", static_cast<int>(dims.size()),
                dims.data(), onednn_type_of(dtype), strides.empty() ? nullptr : strides.data());
}

void* Onednn::any_layout(const Dims& dims, Dtype dtype) {
  constexpr int kAnyFormat = 1;
  return create(kTaggedLayout, "dnnl_memory_desc_destroy", static_cast<int>(dims.size()),
                dims.data(), onednn_type_of(dtype), kAnyFormat);
}

In Onednn::wanted_layout(In description, Arg kind) const {
  constexpr int kArgumentsLayout = 255;
  return kQueryLayout(library_, description, kArgumentsLayout, static_cast<int>(kind));
}

std::size_t Onednn::bytes_of(In layout) const { return kBytesOf(library_, layout); }

void* Onednn::memory(In of_layout, void* address) {
  return create(kCreateMemory, "dnnl_memory_destroy", of_layout, engine_, address);
}

void* Onednn::primitive(In description) {
  return create(kCreatePrimitive, "dnnl_primitive_destroy", description);
}

void Onednn::execute(In primitive, std::span<const Argument> arguments) const {
  call(kExecute, primitive, stream_, static_cast<int>(arguments.size()), arguments.data());
}

void Onednn::wait() const { call(kWait, stream_); }

}  // namespace gpubench
