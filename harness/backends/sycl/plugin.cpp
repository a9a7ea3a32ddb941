#include "backends/sycl/plugin.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/environment.h"
#include "core/shared_library.h"
#include "sycl_fingerprint.h"

namespace gpubench::plugin {
namespace {

namespace fs = std::filesystem;

fs::path find_file() {
  std::error_code error;
  if (const auto chosen = environment("GPUBENCH_SYCL_PLUGIN")) return fs::absolute(*chosen, error);
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() /
         "lib/gpubench/libgpubench-sycl.so";
}

Loaded open_file(const fs::path& path) {
  const auto refuse = [&](BackendState state, std::string_view why) {
    return Loaded{
        .state = state,
        .problem = fmt::format("the plug-in for Intel's GPUs, {}, {}", path.string(), why)};
  };
  if (std::error_code error; !fs::exists(path, error)) {
    return refuse(BackendState::not_built, "is not there; building it takes DPC++");
  }
  const SharedLibrary library(path);
  if (!library.loaded())
    return refuse(BackendState::not_loaded, "does not load: " + library.error());
  const auto fingerprint = library.find<ReadFingerprint>(kFingerprintSymbol);
  const auto read_table = library.find<ReadTable>(kTableSymbol);
  if (fingerprint == nullptr || read_table == nullptr ||
      std::string_view(fingerprint()) != GPUBENCH_SYCL_FINGERPRINT) {
    return refuse(BackendState::not_loaded,
                  "is from another build of gpubench; build the two together");
  }
  return {.table = read_table()};
}

}  // namespace

const Loaded& load() {
  static const Loaded kLoaded = open_file(find_file());
  return kLoaded;
}

void check(Error error, const char* action) {
  if (error == nullptr) return;
  // SYCL has one code for all that its runtimes report, and their own codes only in the text.
  const std::string_view text = error;
  const bool exhausted = text.find("OUT_OF_DEVICE_MEMORY") != std::string_view::npos ||
                         text.find("OUT_OF_HOST_MEMORY") != std::string_view::npos;
  throw CaseFailure(exhausted ? Failure::out_of_memory : Failure::fault,
                    fmt::format("SYCL failed to {}: {}", action, text));
}

}  // namespace gpubench::plugin
