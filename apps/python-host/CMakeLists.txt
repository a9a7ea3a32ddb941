# What the user's Python loads to become a worker: a library with the harness and the `kernel`
# workload, and the scripts beside it. Neither needs Python to be built.

set(folder "${PROJECT_BINARY_DIR}/${GPUBENCH_PLUGIN_FOLDER}")
add_library(gpubench-python MODULE entry.cpp)
target_link_libraries(gpubench-python PRIVATE gpubench_run gpubench_kernels)
target_precompile_headers(gpubench-python REUSE_FROM gpubench_precompiled)
# Its copies of common templates must not meet those of a framework.
target_link_options(gpubench-python PRIVATE
  LINKER:--exclude-libs,ALL LINKER:-z,defs LINKER:--disable-new-dtags)
set_target_properties(gpubench-python PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}" DEFINE_SYMBOL ""
  INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(gpubench gpubench-python)

file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${folder}/python" SYMBOLIC)
install(TARGETS gpubench-python DESTINATION "${GPUBENCH_PLUGIN_FOLDER}")
install(DIRECTORY ./ DESTINATION "${GPUBENCH_PLUGIN_FOLDER}/python" FILES_MATCHING PATTERN *.py
  PATTERN __pycache__ EXCLUDE)
