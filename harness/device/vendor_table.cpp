#include "device/vendor_table.h"

#include <fmt/format.h>

#include <array>

namespace gpubench {
namespace {

template <typename Result, typename... Args>
Result call(void* symbol, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(symbol)(args...);
}

// 91900 is 9.19.0.
std::string dotted(std::size_t number) {
  return fmt::format("{}.{}.{}", number / 10'000, number / 100 % 100, number % 100);
}

std::string cudnn_version(void* symbol) { return dotted(call<std::size_t>(symbol)); }

std::string compiler_version(void* symbol) {
  int major = 0;
  int minor = 0;
  call<int>(symbol, &major, &minor);
  return fmt::format("{}.{}", major, minor);
}

std::string cublas_version(void* symbol) {
  std::array<int, 3> numbers{};
  for (int property = 0; int& number : numbers) call<int>(symbol, property++, &number);
  return fmt::format("{}.{}.{}", numbers[0], numbers[1], numbers[2]);
}

std::string nccl_version(void* symbol) {
  constexpr int kFirstWithFiveDigits = 20'900;
  int code = 0;
  call<int>(symbol, &code);
  return dotted(code >= kFirstWithFiveDigits ? code : (code / 1000 * 10'000) + (code % 1000));
}

// For a library that tells its version only once it has opened a GPU.
std::string version_in_file_name(void* symbol) {
  Dl_info about{};
  dladdr(symbol, &about);
  const std::string name = std::filesystem::weakly_canonical(about.dli_fname).filename();
  const std::size_t mark = name.find(".so.");
  return mark == std::string::npos ? "of an unknown version" : name.substr(mark + 4);
}

std::string cupti_version(void* symbol) {
  std::uint32_t api = 0;
  call<int>(symbol, &api);
  return fmt::format("API {}", api);
}

std::string onednn_version(void* symbol) {
  const int* const numbers = call<const int*>(symbol);  // The start of a dnnl_version_t.
  return fmt::format("{}.{}.{}", numbers[0], numbers[1], numbers[2]);
}

}  // namespace

const LibrarySpec& spec_of(VendorLibrary which) {
  static const std::array<LibrarySpec, kEnumNames<VendorLibrary>.size()> kTable{{
      // Asking cuDNN for its CUDA would load its parts, whose names another copy then cannot have.
      {.backend = "cuda",
       .variable = "GPUBENCH_CUDNN_LIBRARY",
       .files = {"libcudnn.so.9"},
       .version_symbol = "cudnnGetVersion",
       .read_version = cudnn_version,
       .cuda_mark = "libcublasLt.so.",
       .marked_file = "libcudnn_adv.so.9",
       .parts = {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_adv.so.9",
                 "libcudnn_*.so.9"}},
      {.backend = "cuda",
       .variable = "GPUBENCH_NVRTC_LIBRARY",
       .files = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"},
       .version_symbol = "nvrtcVersion",
       .read_version = compiler_version,
       .is_compiler = true,
       .cuda_mark = ".so.",
       .parts = {"libnvrtc-builtins.so.*"}},
      {.backend = "cuda",
       .variable = "GPUBENCH_CUBLAS_LIBRARY",
       .files = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"},
       .version_symbol = "cublasGetProperty",
       .read_version = cublas_version,
       .cuda_mark = ".so.",
       .linked = "libcublasLt.so.{}"},
      {.backend = "cuda",
       .variable = "GPUBENCH_CUBLASLT_LIBRARY",
       .files = {"libcublasLt.so.13", "libcublasLt.so.12"},
       .version_symbol = "cublasLtGetProperty",
       .read_version = cublas_version,
       .cuda_mark = ".so."},
      {.backend = "cuda",
       .variable = "GPUBENCH_NCCL_LIBRARY",
       .files = {"libnccl.so.2"},
       .version_symbol = "ncclGetVersion",
       .read_version = nccl_version,
       .cuda_mark = "+cuda",
       .marked_file = "libnccl.so.2"},
      {.backend = "cuda",
       .variable = "GPUBENCH_CUPTI_LIBRARY",
       .files = {"libcupti.so.13", "libcupti.so.12"},
       .version_symbol = "cuptiGetVersion",
       .read_version = cupti_version,
       .cuda_mark = ".so."},
      // Until ROCm 5.3, hipRTC was part of the runtime.
      {.backend = "hip",
       .variable = "GPUBENCH_HIPRTC_LIBRARY",
       .files = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libamdhip64.so.5"},
       .version_symbol = "hiprtcVersion",
       .read_version = compiler_version,
       .toolkit = Toolkit::rocm,
       .is_compiler = true},
      {.backend = "hip",
       .variable = "GPUBENCH_HIPBLASLT_LIBRARY",
       .files = {"libhipblaslt.so.1", "libhipblaslt.so.0"},
       .version_symbol = "hipblasLtGetVersion",
       .read_version = version_in_file_name,
       .toolkit = Toolkit::rocm},
      {.backend = "hip",
       .variable = "GPUBENCH_RCCL_LIBRARY",
       .files = {"librccl.so.1"},
       .version_symbol = "ncclGetVersion",
       .read_version = nccl_version,
       .toolkit = Toolkit::rocm},
      {.backend = "cpu",
       .variable = "GPUBENCH_ONEDNN_LIBRARY",
       .files = {"libdnnl.so.3"},
       .version_symbol = "dnnl_version",
       .read_version = onednn_version,
       .toolkit = Toolkit::none},
  }};
  return kTable.at(static_cast<std::size_t>(which));
}

}  // namespace gpubench
