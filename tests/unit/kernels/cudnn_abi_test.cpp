// Where the CUDA toolkit has cuDNN 9's headers, this compiles only if our declarations agree.
#include "kernels/rnn_relu/baselines/cudnn_abi.h"

#if __has_include(<cudnn_adv.h>)
#include <cudnn.h>

#include "support/abi.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using namespace rnn_relu::cudnn;

template <typename Theirs>
struct Signature;
template <typename TheirResult, typename... Theirs>
struct Signature<TheirResult(Theirs...)> {
  template <typename Result, typename... Ours>
  static std::string of(const VendorFunction<Result(Ours...)>& function) {
    static_assert(passes_as<Result, TheirResult>() && (passes_as<Ours, Theirs>() && ...));
    return function.name;
  }
};

#define EXPECT_DECLARES(ours, theirs) EXPECT_EQ(Signature<decltype(theirs)>::of(ours), #theirs)

TEST(CudnnHeaders, AgreeOnEveryConstantAndCall) {
  static_assert(kBadParam == CUDNN_STATUS_BAD_PARAM && kNotSupported == CUDNN_STATUS_NOT_SUPPORTED);
  static_assert(kPrerequisiteMissing == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING);
  static_assert(kSublibraryUnavailable == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE);
  static_assert(kInternalError == CUDNN_STATUS_INTERNAL_ERROR);
  static_assert(kHostAllocationFailed == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED);
  static_assert(kDeviceAllocationFailed == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  static_assert(kFloat == CUDNN_DATA_FLOAT && kHalf == CUDNN_DATA_HALF &&
                kBfloat16 == CUDNN_DATA_BFLOAT16);
  static_assert(kDefaultMath == CUDNN_DEFAULT_MATH && kTensorOpMath == CUDNN_TENSOR_OP_MATH &&
                kFmaMath == CUDNN_FMA_MATH);
  static_assert(kRelu == CUDNN_RNN_RELU && kInference == CUDNN_FWD_MODE_INFERENCE);
  static_assert(kNoBias == CUDNN_RNN_NO_BIAS && kDoubleBias == CUDNN_RNN_DOUBLE_BIAS);
  static_assert(kUnidirectional == CUDNN_UNIDIRECTIONAL && kBidirectional == CUDNN_BIDIRECTIONAL);
  static_assert(kLinearInput == CUDNN_LINEAR_INPUT && kSkipInput == CUDNN_SKIP_INPUT);
  static_assert(kStepMajorPacked == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED);
  static_assert(kBatchMajorUnpacked == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED);
  static_assert(kPaddedIo == CUDNN_RNN_PADDED_IO_ENABLED);
  EXPECT_DECLARES(kGetVersion, cudnnGetVersion);
  EXPECT_DECLARES(kGetErrorString, cudnnGetErrorString);
  EXPECT_DECLARES(kCreate, cudnnCreate);
  EXPECT_DECLARES(kSetStream, cudnnSetStream);
  EXPECT_DECLARES(kCreateTensor, cudnnCreateTensorDescriptor);
  EXPECT_DECLARES(kSetTensor, cudnnSetTensorNdDescriptor);
  EXPECT_DECLARES(kCreateDropout, cudnnCreateDropoutDescriptor);
  EXPECT_DECLARES(kSetDropout, cudnnSetDropoutDescriptor);
  EXPECT_DECLARES(kCreateRnn, cudnnCreateRNNDescriptor);
  EXPECT_DECLARES(kSetRnn, cudnnSetRNNDescriptor_v8);
  EXPECT_DECLARES(kCreateData, cudnnCreateRNNDataDescriptor);
  EXPECT_DECLARES(kSetData, cudnnSetRNNDataDescriptor);
  EXPECT_DECLARES(kBuildDynamic, cudnnBuildRNNDynamic);
  EXPECT_DECLARES(kGetWeightSpaceSize, cudnnGetRNNWeightSpaceSize);
  EXPECT_DECLARES(kGetWeightParams, cudnnGetRNNWeightParams);
  EXPECT_DECLARES(kGetTempSpaceSizes, cudnnGetRNNTempSpaceSizes);
  EXPECT_DECLARES(kForward, cudnnRNNForward);
}

}  // namespace
}  // namespace gpubench::test
#endif
