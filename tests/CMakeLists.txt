include(StandIn.cmake)
add_subdirectory(standin-cudnn)
add_subdirectory(standin-hip)
add_subdirectory(standin-libraries)
add_subdirectory(unit)
add_subdirectory(e2e)
add_subdirectory(fuzz)

add_test(NAME build.NativeTargets
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/native_targets_test.cmake")
