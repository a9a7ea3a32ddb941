file(GLOB commands CONFIGURE_DEPENDS gpubench/*.cpp)
add_executable(gpubench ${commands})
target_link_libraries(gpubench PRIVATE gpubench_report gpubench_kernels CLI11::CLI11)
install(TARGETS gpubench)

add_subdirectory(sycl-plugin)

if(GPUBENCH_TESTS)
  find_package(benchmark 1.7 CONFIG REQUIRED)
  add_executable(gbench gbench/main.cpp)
  target_link_libraries(gbench PRIVATE
    gpubench_report gpubench_backends gpubench_kernels benchmark::benchmark)

  add_executable(selfbench selfbench/child.cpp selfbench/main.cpp)
  target_link_libraries(selfbench PRIVATE
    gpubench_core benchmark::benchmark nlohmann_json::nlohmann_json)
  add_dependencies(selfbench gpubench gbench)
endif()
