// What is used of nccl.h, which RCCL shares, declared here so that building needs neither. A test
// compares it with NVIDIA's header.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/common/vendor_calls.h"

namespace gpubench::collective::nccl {

using Communicator = void*;
using Queue = void*;  // A stream.

inline constexpr int kSum = 0;

constexpr int type_of(Dtype dtype) {
  constexpr std::array kInOrder{Dtype::int8,  Dtype::uint8,  Dtype::int32, Dtype::uint32,
                                Dtype::int64, Dtype::uint64, Dtype::fp16,  Dtype::fp32,
                                Dtype::fp64,  Dtype::bf16};
  return static_cast<int>(std::ranges::find(kInOrder, dtype) - kInOrder.begin());
}

using Reduction =
    VendorFunction<int(const void*, void*, std::size_t, int, int, Communicator, Queue)>;

// A process may load both libraries, so each has its own.
struct Functions {
  VendorFunction<int(int*)> version{"ncclGetVersion"};
  VendorFunction<const char*(int)> error_text{"ncclGetErrorString"};
  VendorFunction<int(Communicator*, int, const int*)> start{"ncclCommInitAll"};
  VendorFunction<int(Communicator, int*)> late_error{"ncclCommGetAsyncError"};
  VendorFunction<int()> begin_group{"ncclGroupStart"};
  VendorFunction<int()> end_group{"ncclGroupEnd"};
  Reduction all_reduce{"ncclAllReduce"};
  Reduction reduce_scatter{"ncclReduceScatter"};
  Reduction broadcast{"ncclBroadcast"};  // With a root in place of the operation.
  VendorFunction<int(const void*, void*, std::size_t, int, Communicator, Queue)> all_gather{
      "ncclAllGather"};
  VendorFunction<int(const void*, std::size_t, int, int, Communicator, Queue)> send{"ncclSend"};
  VendorFunction<int(void*, std::size_t, int, int, Communicator, Queue)> receive{"ncclRecv"};
};

}  // namespace gpubench::collective::nccl
