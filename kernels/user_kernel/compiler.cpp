#include "kernels/user_kernel/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <iostream>

#include "core/heartbeat.h"
#include "core/stopwatch.h"
#include "kernels/common/data_files.h"
#include "kernels/user_kernel/compiler_library.h"
#include "kernels/user_kernel/toolchain.h"

namespace gpubench::user_kernel {
namespace {

std::vector<std::string> options_for(const CompileJob& job, const DeviceInfo& device,
                                     const CompilerLibrary& compiler) {
  std::vector<std::string> options = job.options;
  for (const std::string& folder : compiler.header_folders()) options.push_back("-I" + folder);
  if (!has_option(options, "-std") && !has_option(options, "--std"))
    options.emplace_back("-std=c++17");
  compiler.toolchain().add_options(options, compiler, device);
  return options;
}

class Program {
 public:
  Program(const CompilerLibrary& compiler, const CompileJob& job) : compiler_(compiler) {
    std::vector<const char*> texts;
    std::vector<const char*> header_names;
    const std::vector<Header> headers = compiler.toolchain().headers();
    for (const Header& header : headers) {
      header_names.push_back(header.name.c_str());
      // hipRTC refuses an empty one.
      texts.push_back(header.text.empty() ? "\n" : header.text.c_str());
    }
    // Messages should name the user's file and line, and not hipRTC's copy or our definitions.
    std::string spelled;
    for (const char c : printable(job.path)) {
      if (c == '"' || c == '\\') spelled += '\\';
      spelled += c;
    }
    const std::string source =
        fmt::format("{}#line 1 \"{}\"\n{}\n", job.definitions, spelled, job.source);
    const char* const name = compiler.toolchain().program_name;
    if (compiler.call("CreateProgram", &handle_, source.c_str(),
                      name != nullptr ? name : job.path.c_str(), static_cast<int>(texts.size()),
                      texts.data(), header_names.data()) != 0) {
      throw CaseFailure(Failure::declined, compiler.prefix() + "CreateProgram failed");
    }
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a compiler that made a program can destroy it.
  ~Program() { compiler_.call("DestroyProgram", &handle_); }

  // A large template may take longer than a kernel is allowed to, and has not hung.
  bool compile(const std::string& entry, const std::vector<std::string>& options) {
    constexpr double kPatience = 600;
    compiler_.call("AddNameExpression", handle_, entry.c_str());
    std::vector<const char*> words(options.size());
    std::ranges::transform(options, words.begin(),
                           [](const std::string& each) { return each.c_str(); });
    std::future<int> result = std::async(std::launch::async, [&] {
      return compiler_.call("CompileProgram", handle_, static_cast<int>(words.size()),
                            words.data());
    });
    const Stopwatch waited;
    while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (waited.seconds() < kPatience) heartbeat();
    }
    return result.get() == 0;
  }

  [[nodiscard]] std::string bytes(const std::string& what) const {
    std::size_t size = 0;
    if (compiler_.call("Get" + what + "Size", handle_, &size) != 0 || size == 0) return "";
    std::string result(size, '\0');
    return compiler_.call("Get" + what, handle_, result.data()) == 0 ? result : "";
  }

  [[nodiscard]] std::string text(const std::string& what) const {
    const std::string terminated = bytes(what);
    return terminated.substr(0, terminated.find('\0'));
  }

  [[nodiscard]] std::string symbol(const std::string& entry) const {
    const char* lowered = nullptr;
    const int result = compiler_.call("GetLoweredName", handle_, entry.c_str(), &lowered);
    return result == 0 && lowered != nullptr ? lowered : entry;
  }

 private:
  const CompilerLibrary& compiler_;
  void* handle_ = nullptr;
};

// PyTorch brings NVRTC and the runtime's headers, but not those that they include.
std::string_view remedy_for(std::string_view log) {
  for (const std::string_view folder : {"crt/", "nv/", "cuda/"}) {
    if (log.find(fmt::format("cannot open source file \"{}", folder)) != std::string_view::npos) {
      return "; set CUDA_HOME to a whole toolkit, or install the wheels nvidia-cuda-cccl and "
             "nvidia-cuda-crt (for CUDA 12, nvidia-cuda-cccl-cu12 and nvidia-cuda-nvcc-cu12)";
    }
  }
  return "";
}

[[noreturn]] void report(const CompileJob& job, std::string_view log) {
  constexpr std::size_t kMostLines = 200;
  constexpr std::size_t kMostErrors = 3;
  const std::string_view remedy = remedy_for(log);
  std::string shown;
  std::vector<std::string_view> errors;
  for (std::size_t number = 0; !trim(log).empty(); ++number) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    if (number < kMostLines) shown += "  | " + printable(line) + "\n";
    const bool is_error = line.find("error:") != std::string_view::npos ||
                          line.find("error   :") != std::string_view::npos;
    if (is_error && errors.size() < kMostErrors) errors.push_back(trim(line));
  }
  std::cerr << shown;
  throw CaseFailure(
      Failure::compile_error,
      fmt::format(
          "{} did not compile{}{}{}{}", job.entry,
          job.macros.empty() ? "" : fmt::format(" with the macros {}", fmt::join(job.macros, ", ")),
          errors.empty() ? "" : ": ", fmt::join(errors, "; "), remedy));
}

}  // namespace

std::string compiler_identity(const DeviceInfo& device) {
  const CompilerLibrary compiler(device);
  // Patch releases share a version, and not a file.
  std::string identity =
      fmt::format("{} {} {} {}", stamp_of_file(compiler.path()), compiler.version(), device.arch,
                  options_for({}, device, compiler));
  for (const Header& header : compiler.toolchain().headers())
    identity.append(header.name).append(header.text);
  return identity;
}

Compiled compile(const CompileJob& job, const DeviceInfo& device) {
  const CompilerLibrary compiler(device);
  Program program(compiler, job);
  if (!program.compile(job.entry, options_for(job, device, compiler)))
    report(job, program.text("ProgramLog"));
  return {.machine_code = program.bytes(compiler.toolchain().machine_code),
          .ptx = compiler.toolchain().makes_ptx ? program.text("PTX") : "",
          .symbol = program.symbol(job.entry),
          .log = program.text("ProgramLog")};
}

}  // namespace gpubench::user_kernel
