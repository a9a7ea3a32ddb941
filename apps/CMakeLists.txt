file(GLOB commands CONFIGURE_DEPENDS gpubench/*.cpp)
add_executable(gpubench ${commands})
target_link_libraries(gpubench PRIVATE gpubench_report gpubench_kernels CLI11::CLI11)
install(TARGETS gpubench)
