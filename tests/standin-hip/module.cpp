// Code objects are read for their target and symbols. A launch runs the host's kernel of that name.
#include <elf.h>

#include <cstring>
#include <string>
#include <utility>

#include "address_space.h"
#include "api.h"
#include "grid.h"
#include "stream.h"

namespace standin {

struct Function {
  int device;
  HostKernel kernel;
};

struct Module {
  // Null until it is asked for.
  std::map<std::string, Function*> functions;
  int device;
};

namespace {

constexpr std::int64_t kLaunchNs = 4000;

std::map<std::string, HostKernel>& host_kernels() {
  static std::map<std::string, HostKernel> by_name;
  return by_name;
}

template <typename T>
T read(const char* image, std::size_t offset, std::size_t index = 0) {
  T value;
  std::memcpy(&value, image + offset + (index * sizeof(T)), sizeof(T));
  return value;
}

// A kernel is found by its descriptor, NAME.kd.
void read_kernel_names(const char* image, const Elf64_Ehdr& header, Module& module) {
  for (std::size_t section = 0; section < header.e_shnum; ++section) {
    const auto table = read<Elf64_Shdr>(image, header.e_shoff, section);
    if (table.sh_type != SHT_DYNSYM) continue;
    const char* names = image + read<Elf64_Shdr>(image, header.e_shoff, table.sh_link).sh_offset;
    for (std::size_t index = 1; index < table.sh_size / sizeof(Elf64_Sym); ++index) {
      const auto symbol = read<Elf64_Sym>(image, table.sh_offset, index);
      require(symbol.st_shndx != SHN_UNDEF, Code::invalid_image, "a symbol is undefined");
      const std::string name(names + symbol.st_name);
      if (name.ends_with(".kd")) module.functions[name.substr(0, name.size() - 3)] = nullptr;
    }
  }
}

Module load(const char* image, int device) {
  constexpr int kHsaAbi = 64;
  require(image != nullptr && std::strncmp(image, ELFMAG, SELFMAG) == 0, Code::invalid_image,
          "that is not an ELF file");
  const auto header = read<Elf64_Ehdr>(image, 0);
  require(header.e_machine == EM_AMDGPU && header.e_type == ET_DYN &&
              header.e_ident[EI_OSABI] == kHsaAbi,
          Code::invalid_image, "that is not a linked code object");
  require((header.e_flags & 0xffU) == profile_of(device).elf_machine, Code::no_binary,
          "that code object is for another architecture");
  // The byte is two less than the format's version.
  require(!is_rocm_5() || header.e_ident[EI_ABIVERSION] <= 2, Code::no_binary,
          "that code object's format is too new");
  Module module{.device = device};
  read_kernel_names(image, header, module);
  return module;
}

}  // namespace

void launch(Function* handle, Launch shape, Stream* on, void** arguments) {
  const Function function = *Handles<Function>::at(handle);
  Stream& stream = current_stream(on);
  const Profile& device = profile_of(stream.device);
  require(function.device == stream.device, Code::invalid_device, "that is another GPU's kernel");
  require(arguments != nullptr && shape.shared_bytes <= kSharedBytes, Code::invalid_value,
          "the arguments are missing, or the shared memory is too large");
  require(shape.blocks > 0 && shape.threads > 0 && shape.threads <= 1024 &&
              std::uint64_t{shape.blocks} * shape.threads <= UINT32_MAX,
          Code::invalid_configuration, "a grid cannot have that size");
  require(!shape.cooperative || std::cmp_less_equal(shape.blocks, device.processors),
          Code::cooperative_too_large, "those blocks might not all be resident");
  require(!stream.capture || (!is_rocm_5() && !shape.cooperative), Code::capture_unsupported,
          "this release cannot capture that launch");
  shape.lanes = static_cast<unsigned>(device.lanes);
  shape.mfma_flushes_subnormals = device.target.starts_with("gfx90a");
  shape.tick_ns = 1'000'000 / device.clock_kilohertz;
  std::vector<std::byte> argument;
  for (const void* each : std::span(arguments, function.kernel.arguments)) {
    const auto* first = static_cast<const std::byte*>(each);
    argument.insert(argument.end(), first, first + function.kernel.argument_bytes);
  }
  const bool slowed = stream.device == 0 && setting("THROTTLED") + setting("OVERHEATED") != 0;
  enqueue(stream, [=](Stream& started) mutable {
    const AddressSpace reachable(started.device);
    shape.now_ns = started.now_ns + (slowed ? 2 * kLaunchNs : kLaunchNs);
    started.now_ns = run_grid(function.kernel, argument.data(), shape);
  });
}

bool enter_kernel(const char* name, HostKernel kernel) noexcept {
  return host_kernels().emplace(name, kernel).second;
}

extern "C" {

// For tests: the host compiler's sizeof(Args), or zero if there is no such kernel.
std::size_t standin_hip_argument_bytes(const char* name) {
  return host_kernels().contains(name) ? host_kernels().at(name).argument_bytes : 0;
}

int hipModuleLoadData(Module** module, const char* image) {
  if (const int error = setting("LOAD_ERROR"); error != 0) return error;
  return enter([&] {
    require_no_capture();
    *module = Handles<Module>::add(load(image, current_device()));
  });
}

int hipModuleUnload(Module* module) {
  return enter([&] {
    for (const auto& [name, function] : Handles<Module>::at(module)->functions) {
      Handles<Function>::live().erase(function);
    }
    Handles<Module>::live().erase(module);
  });
}

int hipModuleGetFunction(Function** found, Module* handle, const char* name) {
  return enter([&] {
    Module& module = *Handles<Module>::at(handle);
    require(module.functions.contains(name) && host_kernels().contains(name), Code::not_found,
            "the code object has no such kernel");
    Function*& function = module.functions.at(name);
    if (function == nullptr) {
      function = Handles<Function>::add({module.device, host_kernels().at(name)});
    }
    *found = function;
  });
}

// The host's kernels share no variable with a code object.
int hipModuleGetGlobal(void** /*address*/, std::size_t* /*bytes*/, Module* handle,
                       const char* /*name*/) {
  return enter([&] {
    Handles<Module>::at(handle);
    require(false, Code::not_found, "variables are not modelled");
  });
}

// Only the limit on threads is modelled, so that a caller has to do without the rest.
int hipFuncGetAttribute(int* value, int attribute, Function* handle) {
  if (attribute != 0) return static_cast<int>(Code::invalid_value);
  return enter([&] {
    Handles<Function>::at(handle);
    *value = 1024;
  });
}

int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* handle, int threads,
                                                       std::size_t /*shared_bytes*/) {
  return enter([&] {
    Handles<Function>::at(handle);
    *blocks = kResidentThreads / threads;
  });
}

int hipModuleLaunchKernel(Function* handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                          unsigned threads, unsigned threads_y, unsigned threads_z,
                          unsigned shared_bytes, Stream* on, void** arguments, void** extra) {
  return enter([&] {
    require(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1 && extra == nullptr,
            Code::invalid_value, "that form of launch is not modelled");
    launch(handle, {.blocks = blocks, .threads = threads, .shared_bytes = shared_bytes}, on,
           arguments);
  });
}

}  // extern "C"
}  // namespace standin
