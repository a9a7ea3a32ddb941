// What is used of cuDNN 9's C interface. A test compares it with NVIDIA's header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/vendor_calls.h"

namespace gpubench::rnn_relu::cudnn {

// A status's thousands are its category.
inline constexpr int kBadParam = 2000;
inline constexpr int kNotSupported = 3000;
inline constexpr int kPrerequisiteMissing = 3008;
inline constexpr int kSublibraryUnavailable = 3009;
inline constexpr int kInternalError = 4000;
inline constexpr int kHostAllocationFailed = 4003;
inline constexpr int kDeviceAllocationFailed = 4004;

inline constexpr int kFloat = 0;
inline constexpr int kHalf = 2;
inline constexpr int kBfloat16 = 9;
inline constexpr int kDefaultMath = 0;  // For floats, this lets it use tf32.
inline constexpr int kTensorOpMath = 1;
inline constexpr int kFmaMath = 3;
inline constexpr int kRelu = 0;
inline constexpr int kNoBias = 0;
inline constexpr int kDoubleBias = 2;
inline constexpr int kUnidirectional = 0;
inline constexpr int kBidirectional = 1;
inline constexpr int kLinearInput = 0;
inline constexpr int kSkipInput = 1;
inline constexpr int kStepMajorPacked = 1;
inline constexpr int kBatchMajorUnpacked = 2;
inline constexpr std::uint32_t kPaddedIo = 1;
inline constexpr int kInference = 0;

inline const VendorFunction<std::size_t()> kGetVersion{"cudnnGetVersion"};
inline const VendorFunction<const char*(int)> kGetErrorString{"cudnnGetErrorString"};
inline const VendorFunction<int(void**)> kCreate{"cudnnCreate"};
inline const VendorFunction<int(void*, void*)> kSetStream{"cudnnSetStream"};
inline const VendorFunction<int(void**)> kCreateTensor{"cudnnCreateTensorDescriptor"};
inline const VendorFunction<int(void*, int, int, const int*, const int*)> kSetTensor{
    "cudnnSetTensorNdDescriptor"};
inline const VendorFunction<int(void**)> kCreateDropout{"cudnnCreateDropoutDescriptor"};
inline const VendorFunction<int(void*, void*, float, void*, std::size_t, unsigned long long)>
    kSetDropout{"cudnnSetDropoutDescriptor"};
inline const VendorFunction<int(void**)> kCreateRnn{"cudnnCreateRNNDescriptor"};
inline const VendorFunction<int(void*, int, int, int, int, int, int, int, int, int, int, int, int,
                                void*, std::uint32_t)>
    kSetRnn{"cudnnSetRNNDescriptor_v8"};
inline const VendorFunction<int(void**)> kCreateData{"cudnnCreateRNNDataDescriptor"};
inline const VendorFunction<int(void*, int, int, int, int, int, const int*, void*)> kSetData{
    "cudnnSetRNNDataDescriptor"};
inline const VendorFunction<int(void*, void*, int)> kBuildDynamic{"cudnnBuildRNNDynamic"};
inline const VendorFunction<int(void*, void*, std::size_t*)> kGetWeightSpaceSize{
    "cudnnGetRNNWeightSpaceSize"};
inline const VendorFunction<int(void*, void*, int, std::size_t, const void*, int, void*, void**,
                                void*, void**)>
    kGetWeightParams{"cudnnGetRNNWeightParams"};
inline const VendorFunction<int(void*, void*, int, void*, std::size_t*, std::size_t*)>
    kGetTempSpaceSizes{"cudnnGetRNNTempSpaceSizes"};
inline const VendorFunction<int(void*, void*, int, const int*, void*, const void*, void*, void*,
                                void*, const void*, void*, void*, const void*, void*, std::size_t,
                                const void*, std::size_t, void*, std::size_t, void*)>
    kForward{"cudnnRNNForward"};

}  // namespace gpubench::rnn_relu::cudnn
