file(GLOB_RECURSE commands CONFIGURE_DEPENDS gpubench/*.cpp)
add_library(gpubench_commands OBJECT ${commands})
target_link_libraries(gpubench_commands PUBLIC
  gpubench_compare gpubench_fleet gpubench_init gpubench_reproduce gpubench_tune gpubench_kernels
  CLI11::CLI11)
target_precompile_headers(gpubench_commands REUSE_FROM gpubench_precompiled)
target_compile_options(gpubench_commands PRIVATE $<$<CONFIG:Release>:-O1>)
gpubench_compile_by_folder(gpubench_commands)
add_executable(gpubench)
target_link_libraries(gpubench PRIVATE gpubench_commands)
# Otherwise CMake ends the build's RPATH with an empty entry, which means the current folder.
set_target_properties(gpubench PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

add_subdirectory(sycl-plugin)
# A sanitizer's runtime must be there from a process's start, and Python has none.
if(NOT GPUBENCH_SANITIZE)
  add_subdirectory(python-host)
endif()

if(GPUBENCH_TESTS)
  find_package(benchmark 1.7 CONFIG REQUIRED)
  add_executable(gbench gbench/main.cpp)
  target_link_libraries(gbench PRIVATE
    gpubench_output gpubench_backends gpubench_kernels benchmark::benchmark)

  add_executable(selfbench selfbench/main.cpp)
  target_link_libraries(selfbench PRIVATE
    gpubench_core benchmark::benchmark nlohmann_json::nlohmann_json)
  add_dependencies(selfbench gpubench gbench)

  add_executable(host-share selfbench/host_share.cpp selfbench/mock_gpu.cpp selfbench/mock_kernels.cpp)
  target_link_libraries(host-share PRIVATE gpubench_output gpubench_backends gpubench_kernels)
  target_precompile_headers(host-share REUSE_FROM gpubench_precompiled)
endif()
