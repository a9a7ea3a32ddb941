#include "kernels/user_kernel/standard_headers.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpubench::user_kernel {
namespace {

// 64 bits are `long long`, as in libcu++ under NVRTC and in hipRTC's own header.
constexpr const char* kIntegers = R"(#pragma once
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
typedef long long int64_t; typedef unsigned long long uint64_t;
#ifndef __HIPCC_RTC__
typedef int64_t intptr_t; typedef uint64_t uintptr_t;
#else
typedef __INTPTR_TYPE__ intptr_t; typedef __UINTPTR_TYPE__ uintptr_t;
#endif
#ifndef INT32_MAX
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807ll
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615ull
#endif
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;
}
)";

constexpr const char* kSizes = R"(#pragma once
#ifndef NULL
#define NULL 0
#endif
namespace std { using ::size_t; typedef decltype((char*)0 - (char*)0) ptrdiff_t; }
)";

constexpr const char* kMath = R"(#pragma once
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fffffff)
#endif
namespace std {
using ::abs; using ::ceil; using ::cos; using ::erf; using ::exp; using ::fabs; using ::floor;
using ::fma; using ::fmax; using ::fmin; using ::log; using ::pow; using ::sin; using ::sqrt;
using ::tanh; using ::exp2; using ::log2; using ::log10; using ::log1p; using ::expm1; using ::tan;
using ::atan; using ::atan2; using ::round; using ::trunc; using ::fmod; using ::copysign;
using ::isnan; using ::isinf; using ::isfinite;
}
#ifndef M_PI
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LOG2E 1.4426950408889634074
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
#endif
)";

constexpr const char* kLimits = R"(#pragma once
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623158e+308
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#endif
)";

constexpr const char* kAssert = R"(#if defined(__HIPCC_RTC__) && !defined(assert)
#define assert(holds) ((holds) ? (void)0 : __builtin_trap())
#endif
)";

constexpr const char* kBfloatOnHip = R"(#pragma once
typedef hip_bfloat16 __nv_bfloat16;
__device__ inline __nv_bfloat16 __float2bfloat16(float value) { return __nv_bfloat16(value); }
__device__ inline float __bfloat162float(__nv_bfloat16 value) { return float(value); }
)";

// The libcu++ of CUDA 12.4 includes its own "climits" and so on, and NVRTC gives it ours instead.
// So each of ours moves aside, and its name also leads to libcu++'s once that is in use. Not
// so cmath, since their INFINITY is no constant.
void share_names_with_libcudacxx(std::vector<Header>& headers) {
  for (const std::string name : {"cstdint", "cstddef", "climits", "cstdlib", "limits"}) {
    std::ranges::find(headers, name, &Header::name)->name = "gpubench/" + name;
    headers.push_back({name, fmt::format(R"(#ifdef __cuda_std__
#if __has_include(<cuda/std/detail/libcxx/include/{0}>)
#include <cuda/std/detail/libcxx/include/{0}>
#endif
#endif
#include <gpubench/{0}>
)",
                                         name)});
  }
}

std::vector<Header> common_headers() {
  // What the empty ones declare for a device is built into the compilers.
  return {{"cstdint", kIntegers},
          {"stdint.h", "#include <cstdint>\n"},
          {"cstddef", kSizes},
          {"stddef.h", "#include <cstddef>\n"},
          {"cmath", kMath},
          {"math.h", "#include <cmath>\n"},
          {"cfloat", kLimits},
          {"float.h", kLimits},
          {"climits", kLimits},
          {"limits.h", kLimits},
          {"cstdio", ""},
          {"stdio.h", ""},
          {"cstdlib", ""},
          {"stdlib.h", ""},
          {"cassert", kAssert},
          {"assert.h", kAssert},
          {"cuda.h", ""},
          {"cuda_runtime.h", ""},
          {"device_launch_parameters.h", ""}};
}

}  // namespace

std::vector<Header> nvrtc_headers() {
  std::vector<Header> headers = common_headers();
  headers.push_back(
      {"limits",
       "#include <cuda/std/limits>\nnamespace std { using cuda::std::numeric_limits; }\n"});
  share_names_with_libcudacxx(headers);
  return headers;
}

std::vector<Header> hiprtc_headers() {
  std::vector<Header> headers = common_headers();
  headers.insert(headers.end(), {{"hip/hip_runtime.h", ""},
                                 {"hip/hip_fp16.h", ""},
                                 {"cuda_fp16.h", ""},
                                 {"cuda_bf16.h", kBfloatOnHip}});
  return headers;
}

}  // namespace gpubench::user_kernel
