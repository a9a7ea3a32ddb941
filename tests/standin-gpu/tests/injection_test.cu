// Faults injected into kernels by name, and into cuInit.
#include <csignal>

#include "tests/harness.h"

extern "C" __global__ void Append(int* number, int digit) { *number = *number * 10 + digit; }
extern "C" __global__ void Bystander(int* count) { ++*count; }
extern "C" __global__ void AwaitFlag(volatile int* flag) {
  while (!*flag) {
  }
}

// Appends 1, 2 and 3 to the first number, each after another kernel has added one to the second.
int* LaunchThreePairs() {
  int* numbers = Managed<int>(2);
  for (int digit = 1; digit <= 3; ++digit) {
    Bystander<<<1, 1>>>(numbers + 1);
    Append<<<1, 1>>>(numbers, digit);
  }
  return numbers;
}

TEST(FaultCountsOnlyItsKernel) {
  Configure("FAULT_IN", "Append:2");
  const int* numbers = LaunchThreePairs();
  CHECK(Finish() == cudaErrorIllegalAddress && numbers[0] == 1 && numbers[1] == 2);
  CHECK(Finish() == cudaErrorIllegalAddress && Reported("injected fault at launch 4"));
}

TEST(FirstLaunchIsTheDefault) {
  Configure("FAULT_IN", "Append");
  const int* numbers = LaunchThreePairs();
  CHECK(Finish() == cudaErrorIllegalAddress && numbers[0] == 0 && Reported("kernel Append"));
}

TEST(HangBlocksForGood) {
  Configure("HANG_IN", "Append:2");
  Configure("DEADLOCK_SECONDS", "0");
  const auto hang = [] {
    LaunchThreePairs();
    Finish();
  };
  CHECK(InChild(hang, 2) == SIGALRM && Reported("injected hang at launch 4"));
}

TEST(WaitingForAHungKernelIsNoDeadlock) {
  Configure("HANG_IN", "Append");
  Configure("DEADLOCK_SECONDS", "0.1");
  const auto hang = [] {
    int* flag = Managed<int>();
    CHECK_OK(Finish());
    Append<<<1, 1, 0, NewStream()>>>(flag, 1);
    AwaitFlag<<<1, 1, 0, NewStream()>>>(flag);
    Finish();
  };
  CHECK(InChild(hang, 2) == SIGALRM && Reported("injected hang") && !Reported("deadlock"));
}

TEST(CrashIgnoresHandlers) {
  Configure("CRASH_IN", "Append:3");
  const auto crash = [] {
    LaunchThreePairs();
    std::signal(SIGSEGV, SIG_IGN);
    Finish();
  };
  CHECK(InChild(crash) == SIGSEGV && Reported("injected crash at launch 6"));
}

TEST(SkipTakesOnlyTheLatency) {
  Configure("SKIP_IN", "Append:2");
  const int* numbers = LaunchThreePairs();
  CHECK_OK(Finish());
  CHECK(numbers[0] == 1 && numbers[1] == 3 && Logged("duration_ns") == 3000);
  CHECK(Reported("injected skip at launch 4"));
}

TEST(InitHangs) {
  Configure("HANG_IN_INIT", "1");
  CHECK(InChild([] { cuInit(0); }, 1) == SIGALRM && Reported("injected hang in cuInit"));
}
