#include "kernels/user_kernel/linked_libraries.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "core/descriptor.h"
#include "core/enum_names.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/heartbeat.h"
#include "core/process.h"
#include "kernels/user_kernel/code_cache.h"
#include "kernels/user_kernel/elf_file.h"

namespace gpubench::user_kernel {
namespace {

namespace fs = std::filesystem;

using Places = std::map<std::string, std::string>;

// The dynamic loader's own account, as ldd prints it. It maps the files and runs none of them.
std::string trace_loading(const std::string& library) {
  Dl_info loader{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  dladdr(reinterpret_cast<const void*>(getauxval(AT_BASE)), &loader);
  const Descriptor output(memfd_create("trace", MFD_CLOEXEC));
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  ProcessOptions options{
      .descriptors = {{STDOUT_FILENO, output.get()}, {STDERR_FILENO, nowhere.get()}}};
  std::erase_if(options.environment, [](const auto& variable) {
    return variable.first.starts_with("LD_") && variable.first != "LD_LIBRARY_PATH";
  });
  options.environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  try {
    Process({loader.dli_fname != nullptr ? loader.dli_fname : "", library}, options).wait();
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("cannot ask the dynamic loader what '{}' links: {}",
                                 printable(library), error.what()));
  }
  return read_file(fmt::format("/proc/self/fd/{}", output.get()), SIZE_MAX);
}

// From lines such as "libcore.so => /build/libcore.so (0x7f00)".
Places places_in(const std::string& trace) {
  constexpr std::string_view kArrow = " => ";
  Places places;
  for (const std::string& line : split(trace, '\n')) {
    const std::size_t end = line.rfind(" (0x");
    if (end == std::string::npos) continue;
    const std::string both = line.substr(0, end);
    const std::size_t arrow = both.find(kArrow);
    places.emplace(both.substr(0, arrow),
                   arrow == std::string::npos ? both : both.substr(arrow + kArrow.size()));
  }
  return places;
}

// The loader lists a file once, though it may be needed by several names, each a link to it.
std::string place_of(const std::string& name, const Places& places) {
  if (const auto found = places.find(name); found != places.end()) return found->second;
  for (const auto& [other, path] : places) {
    if (is_same_file((fs::path(path).parent_path() / name).string(), path)) return path;
  }
  return "";
}

bool has_file(const LinkedFiles& files, const std::string& path) {
  return std::ranges::any_of(files,
                             [&](const LinkedFile& file) { return is_same_file(file.path, path); });
}

}  // namespace

bool is_runtime_or_driver(std::string_view name) {
  static constexpr auto kStarts = names(
      "ld-linux", "libc.so.", "libm.so.", "libmvec.so.", "libdl.so.", "librt.so.", "libpthread.so.",
      "libutil.so.1", "libgcc_s.so.", "libatomic.so.", "libstdc++.so.", "libc++.so.",
      "libc++abi.so.", "libgomp.so.", "libomp.so", "libiomp5.so", "libasan.so.", "libubsan.so.",
      "libtsan.so.", "libcuda.so", "libnvidia-", "libamdhip64.so", "libhsa-runtime64.so");
  name.remove_prefix(name.rfind('/') + 1);
  return std::ranges::any_of(kStarts, [&](auto start) { return name.starts_with(start); });
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code error;
  return fs::equivalent(one, other, error);
}

std::string hash_of_library(const std::string& path) {
  // Every round is a new process, and vendors' libraries have hundreds of megabytes.
  constexpr off_t kLarge = off_t{16} << 20U;
  // A file that changed just now may change again within the same tick of its clock.
  constexpr std::time_t kSettled = 3;
  struct stat about{};
  const bool lasting = stat(path.c_str(), &about) == 0 && about.st_size >= kLarge &&
                       about.st_ctim.tv_sec + kSettled < std::time(nullptr);
  const std::string key =
      fmt::format("{} {} {} {}.{} {}.{}", path, about.st_ino, about.st_size, about.st_mtim.tv_sec,
                  about.st_mtim.tv_nsec, about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
  if (std::optional<std::string> kept = lasting ? find_text(key) : std::nullopt)
    return *std::move(kept);
  std::string hash = content_hash(ElfFile(path).bytes());
  heartbeat();
  if (lasting) keep_text(key, hash);
  return hash;
}

LinkedFiles find_linked(const std::string& library) {
  LinkedFiles files{{.name = library, .path = library}};
  std::optional<Places> places;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].path.empty()) continue;
    files[i].hash = hash_of_library(files[i].path);
    for (const std::string& name : ElfFile(files[i].path).needed()) {
      if (is_runtime_or_driver(name)) continue;
      if (!places) places = places_in(trace_loading(library));
      const std::size_t index = std::ranges::find(files, name, &LinkedFile::name) - files.begin();
      if (index == files.size()) files.push_back({.name = name, .path = place_of(name, *places)});
      files[i].needs.push_back(index);
    }
  }
  return files;
}

void check_independent(const LinkedFiles& reference, const LinkedFiles& tested) {
  if (reference.empty() || tested.empty() || is_same_file(reference[0].path, tested[0].path))
    return;
  if (has_file(reference, tested[0].path)) {
    throw InputError(fmt::format("the reference '{}' links '{}', which is the code under test",
                                 printable(reference[0].path), printable(tested[0].path)));
  }
  const std::vector<fs::path> folders = ElfFile(reference[0].path).own_folders();
  for (const LinkedFile& file : std::span(reference).subspan(1)) {
    if (!has_file(tested, file.path)) continue;
    for (const fs::path& folder : folders) {
      const std::string own = (folder / fs::path(file.name).filename()).string();
      std::error_code error;
      if (!fs::is_regular_file(own, error) || hash_of_library(own) == file.hash) continue;
      throw InputError(fmt::format(
          "the reference would load '{}', as the code under test does, and not its own '{}'; link "
          "it with -Wl,-rpath,'$ORIGIN', and keep the other folder off LD_LIBRARY_PATH",
          printable(file.path), printable(own)));
    }
  }
}

std::optional<std::string> find_shared_part(const LinkedFiles& reference,
                                            const LinkedFiles& tested) {
  if (reference.empty() || tested.empty()) return std::nullopt;
  std::error_code error;
  const std::string folder = (fs::canonical(tested[0].path, error).parent_path() / "").string();
  for (const LinkedFile& file : tested) {
    if (has_file(reference, file.path) &&
        fs::canonical(file.path, error).string().starts_with(folder))
      return file.path;
  }
  return std::nullopt;
}

}  // namespace gpubench::user_kernel
