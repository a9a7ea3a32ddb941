// What the stand-in for CUPTI reports: work as it ends, and the calls that queued it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/scheduler.h"

namespace standin {

enum class TracedKind : std::uint8_t { kCall, kKernel, kCopy, kPeerCopy, kFill };

struct Traced {
  TracedKind kind = TracedKind::kCall;
  std::uint32_t correlation = 0;
  // A call's are on the host's clock. Work's are the model's.
  double start_ns = 0;
  double end_ns = 0;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  std::string name;
};

class Trace {
 public:
  void Start() { is_on_ = true; }
  std::vector<Traced> Take() { return std::exchange(records_, {}); }

  std::uint32_t NewStreamId() { return ++streams_; }
  void BeginCall() { ++calls_; }
  // Gives the current call's correlation, or zero while tracing is off.
  std::uint32_t NoteSubmission();
  void NoteWork(const Operation& operation, TracedKind kind, double start_ns,
                const std::string& name = "");

 private:
  bool is_on_ = false;
  std::uint32_t streams_ = 0;
  std::uint32_t calls_ = 0;
  std::uint32_t latest_noted_ = 0;
  std::vector<Traced> records_;
};

}  // namespace standin
