#include "model/injection.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "model/machine.h"
#include "model/settings.h"

namespace standin {
namespace {

// Bypasses handlers, such as a sanitizer's, that would turn the signal into an exit status.
[[noreturn]] void Crash() {
  prctl(PR_SET_DUMPABLE, 0);  // Leaves no core file.
  std::signal(SIGSEGV, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(SIGSEGV);
  std::abort();
}

}  // namespace

Fate InjectIntoLaunch(const std::string& kernel, uint64_t launch_number) {
  const Settings& settings = GetSettings();
  const uint64_t count = ++GetMachine().launches_by_kernel[kernel];
  const auto is_now = [&](const KernelLaunch& at) {
    return at.kernel == kernel && at.count == count;
  };
  const auto describe = [&](const char* what) {
    return Format("injected %s at launch %lu, kernel %s", what, launch_number, kernel.c_str());
  };
  if (launch_number == settings.fault_at_launch || is_now(settings.fault_in)) {
    throw Error{CUDA_ERROR_ILLEGAL_ADDRESS, describe("fault")};
  }
  if (is_now(settings.crash_in)) {
    Report(describe("crash"));
    Crash();
  }
  if (launch_number == settings.hang_at_launch || is_now(settings.hang_in)) {
    Report(describe("hang"));
    return Fate::kHang;
  }
  if (is_now(settings.skip_in)) Report(describe("skip"));
  return settings.skip_in.kernel == kernel && count >= settings.skip_in.count ? Fate::kSkip
                                                                              : Fate::kRun;
}

void InjectIntoInit() {
  if (!GetSettings().hang_in_init) return;
  Report("injected hang in cuInit");
  while (true) pause();
}

}  // namespace standin
