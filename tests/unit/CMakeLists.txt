# Each folder here is one program, <folder>_tests, that tests the layer of the same name.
#
# A test whose suite or instantiation is named Gpu... is registered three times: as h100.* and t4.*
# on the stand-in, and as gpu.* on a real GPU. It skips itself where its GPU is missing.

find_package(GTest 1.11 CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

add_library(gpubench_test_support STATIC support/support.cpp)
target_include_directories(gpubench_test_support PUBLIC .)
target_compile_definitions(gpubench_test_support
  PRIVATE "GPUBENCH_TEST_DATA=\"${PROJECT_SOURCE_DIR}/tests/data\"")
# Optimizing assertions would double the time to compile them, and the layers do the real work.
target_compile_options(gpubench_test_support PUBLIC -O0 -U_FORTIFY_SOURCE)
target_link_libraries(gpubench_test_support PUBLIC
  gpubench_backends gpubench_kernels gpubench_suite
  GTest::gmock GTest::gtest_main hwy::hwy nlohmann_json::nlohmann_json rapidcheck)

function(gpubench_register_tests program prefix filter)
  gtest_discover_tests(${program} TEST_PREFIX "${prefix}" TEST_FILTER "${filter}"
    NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300 ${ARGN})
endfunction()

set(find_standin "")
if(GPUBENCH_STANDIN)
  set(find_standin ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${GPUBENCH_STANDIN}")
endif()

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

  # Threads that spin at a barrier would starve each other when tests run side by side.
  gpubench_register_tests(${program} "" "-Gpu*" LABELS unit ENVIRONMENT OMP_WAIT_POLICY=passive)
  gpubench_register_tests(${program} gpu. "Gpu*" LABELS gpu RESOURCE_LOCK gpu)
  foreach(model IN ITEMS h100 t4)
    # Two of them, so that there is a peer to copy to.
    gpubench_register_tests(${program} ${model}. "Gpu*" LABELS unit
      ENVIRONMENT "STANDIN_GPU_DEVICES=${model},${model}" ${find_standin})
  endforeach()
endforeach()
