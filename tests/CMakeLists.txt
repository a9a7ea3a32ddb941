include(StandIn.cmake)
add_subdirectory(unit)
