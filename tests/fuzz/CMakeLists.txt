add_library(fuzz_targets STATIC targets.cpp)
target_link_libraries(fuzz_targets PUBLIC gpubench_reproduce gpubench_fleet gpubench_kernels)

add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(GPUBENCH_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  return()
endif()

add_executable(fuzz_replay replay.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
target_compile_definitions(fuzz_replay
  PRIVATE "GPUBENCH_FUZZ_INPUTS=\"${PROJECT_SOURCE_DIR}/tests/data/fuzz\"")
add_test(NAME fuzz.replay COMMAND fuzz_replay)
