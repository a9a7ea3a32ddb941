# Compiles through ccache, where it is installed.

find_program(GPUBENCH_CCACHE ccache)
if(GPUBENCH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs these two settings to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
    "${GPUBENCH_CCACHE}")
endif()

# For the GPU compilers, which CMake runs as custom commands.
set(GPUBENCH_THROUGH_CCACHE "${CMAKE_CURRENT_LIST_DIR}/through-ccache")
