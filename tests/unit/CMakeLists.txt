# Each folder here is one program, <folder>_tests, that tests the layer of the same name.
#
# A test whose suite or instantiation is named Gpu... runs on each stand-in (h100.*, t4.*, mi300x.*,
# rx6800.*), through SYCL's CPU device at three warp sizes (sycl16.* and so on), and as gpu.* on a
# real GPU, where it skips itself if there is none. One named GpuDriver... is not for SYCL.

find_package(GTest 1.11 CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

add_library(gpubench_test_support STATIC support/support.cpp)
target_include_directories(gpubench_test_support PUBLIC .)
target_compile_definitions(gpubench_test_support
  PUBLIC "GPUBENCH_TEST_DATA=\"${PROJECT_SOURCE_DIR}/tests/data\"")
# Optimizing assertions would double the time to compile them, and the layers do the real work.
target_compile_options(gpubench_test_support PUBLIC -O0 -U_FORTIFY_SOURCE)
target_link_libraries(gpubench_test_support PUBLIC
  gpubench_backends gpubench_formats gpubench_kernels
  GTest::gmock GTest::gtest_main hwy::hwy nlohmann_json::nlohmann_json rapidcheck)
target_precompile_headers(gpubench_test_support PRIVATE ${GPUBENCH_COMMON_HEADERS} <gmock/gmock.h>)

function(gpubench_register_tests program prefix filter)
  gtest_discover_tests(${program} TEST_PREFIX "${prefix}" TEST_FILTER "${filter}"
    NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300 ${ARGN})
endfunction()

# Runs all of a program's tests of GPU code in one process, which then loads each kernel once. If
# `absence` is not empty, it is the reason to skip them. The rest are environment variables.
function(gpubench_test_on device program filter absence)
  set(name ${device}.${program})
  if(absence)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "skipped: ${absence}")
    set_tests_properties(${name} PROPERTIES LABELS unit SKIP_REGULAR_EXPRESSION "^skipped: ")
  else()
    add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 "--gtest_filter=${filter}")
    set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT_MODIFICATION "${ARGN}"
      FAIL_REGULAR_EXPRESSION "SKIPPED;PASSED  . 0 tests")
  endif()
endfunction()

function(gpubench_test_on_hip name program filter devices)
  gpubench_test_on(${name} ${program} "${filter}" "${GPUBENCH_STANDIN_HIP_ABSENCE}"
    GPUBENCH_TEST_DEVICE=set:hip GPUBENCH_HIP_LIBRARY=unset: "ROCM_PATH=set:${GPUBENCH_STANDIN_HIP}"
    STANDIN_HIP_DEVICES=set:${devices})
endfunction()

function(gpubench_test_on_every_device program)
  gpubench_register_tests(${program} gpu. "Gpu*" LABELS gpu RESOURCE_LOCK gpu)
  set(absence "")
  if(NOT GPUBENCH_STANDIN)
    set(absence "the stand-in GPU needs a CUDA 13 toolkit")
  endif()
  set(cuda GPUBENCH_TEST_DEVICE=set:cuda "LD_LIBRARY_PATH=path_list_prepend:${GPUBENCH_STANDIN}")
  gpubench_test_on(h100 ${program} "Gpu*" "${absence}" ${cuda} STANDIN_GPU_DEVICES=set:h100,h100)
  gpubench_test_on(t4 ${program} "Gpu*-*Peer*" "${absence}" ${cuda} STANDIN_GPU_DEVICES=set:t4)
  gpubench_test_on_hip(mi300x ${program} "Gpu*" mi300x,mi300x)
  gpubench_test_on_hip(rx6800 ${program} "Gpu*-*Peer*" rx6800)
  set(absence "")
  if(NOT GPUBENCH_HAS_SYCL)
    set(absence "the SYCL plug-in needs DPC++")
  endif()
  foreach(lanes IN ITEMS 16 32 64)
    gpubench_test_on(sycl${lanes} ${program} "Gpu*-GpuDriver*" "${absence}"
      GPUBENCH_TEST_DEVICE=set:sycl:cpu GPUBENCH_TEST_WARP_SIZE=set:${lanes})
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  if(NOT IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  set(program ${folder}_tests)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE gpubench_${folder} gpubench_test_support)
  target_precompile_headers(${program} REUSE_FROM gpubench_test_support)
  gpubench_compile_by_folder(${program})

  # Threads that spin at a barrier would starve each other when tests run side by side.
  gpubench_register_tests(${program} "" "-Gpu*:Rocm*"
    LABELS unit ENVIRONMENT OMP_WAIT_POLICY=passive)
  if(folder MATCHES "^(backends|kernels|measure)$")
    gpubench_test_on_every_device(${program})
  endif()
endforeach()

# CDNA 2's matrix cores flush subnormals, and RDNA 3's have a layout of their own.
foreach(device IN ITEMS mi210 rx7900xtx)
  gpubench_test_on_hip(${device} kernels_tests "Gpu/RnnRelu.*-*ManyRounds*" ${device})
endforeach()

# These include vendors' headers, whose macros must not reach other tests.
set_source_files_properties(backends/hip_headers_test.cpp kernels/cudnn_abi_test.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
if(GPUBENCH_HAS_CUDA)
  set_source_files_properties(kernels/cudnn_abi_test.cpp PROPERTIES
    COMPILE_OPTIONS "-idirafter;${GPUBENCH_CUDA_HEADERS}")
endif()

# Each suite named Rocm... needs a certain runtime: the stand-in, the system's, or conda-forge's.
gpubench_test_on_hip(standin_hip backends_tests "RocmStandIn.*" mi300x,rx6800)

find_library(GPUBENCH_SYSTEM_HIP libamdhip64.so.5)
find_library(GPUBENCH_SYSTEM_SMI librocm_smi64.so.1)
set(absence "")
if(NOT GPUBENCH_SYSTEM_HIP OR NOT GPUBENCH_SYSTEM_SMI)
  set(absence "the system has no ROCm 5, from libamdhip64-dev and librocm-smi-dev")
endif()
gpubench_test_on(rocm5 backends_tests "RocmLibraries.*" "${absence}"
  "GPUBENCH_HIP_LIBRARY=set:${GPUBENCH_SYSTEM_HIP}" "GPUBENCH_TEST_SMI=set:${GPUBENCH_SYSTEM_SMI}")

set(absence "")
if("$ENV{ROCM_RUNTIME_HOME}" STREQUAL "")
  set(absence "ROCM_RUNTIME_HOME is not set; see scripts/install-rocm")
endif()
set(rocm "$ENV{ROCM_RUNTIME_HOME}/lib")
gpubench_test_on(rocm6 backends_tests "RocmLibraries.*" "${absence}"
  "GPUBENCH_HIP_LIBRARY=set:${rocm}/libamdhip64.so.6" "GPUBENCH_TEST_SMI=set:${rocm}/librocm_smi64.so"
  "LD_LIBRARY_PATH=path_list_prepend:${rocm}")
