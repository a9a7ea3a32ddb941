include(StandIn.cmake)
add_subdirectory(standin-hip)
add_subdirectory(unit)
add_subdirectory(e2e)
