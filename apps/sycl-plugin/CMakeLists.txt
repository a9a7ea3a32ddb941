# The plug-in has a compiler of its own, so it is built by custom commands.

set(generated "${PROJECT_BINARY_DIR}/generated")
set(folder "${PROJECT_BINARY_DIR}/${GPUBENCH_PLUGIN_FOLDER}")
set(plugin "${folder}/libgpubench-sycl.so")
get_property(kernel_sources GLOBAL PROPERTY GPUBENCH_SYCL_SOURCES)

# All that the program and the plug-in must agree on: their interface, the kernels, and the headers
# of the kernels' parameters.
set(agreed "${PROJECT_SOURCE_DIR}/harness/backends/sycl/plugin_api.h")
foreach(source IN LISTS kernel_sources)
  cmake_path(GET source PARENT_PATH beside)
  file(GLOB headers CONFIGURE_DEPENDS "${beside}/*args.h")
  list(APPEND agreed "${source}" ${headers})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${agreed})
set(fingerprint "${PROJECT_VERSION}")
foreach(file IN LISTS agreed)
  file(SHA256 "${file}" hash)
  string(SHA256 fingerprint "${fingerprint}${hash}")
endforeach()
file(CONFIGURE OUTPUT "${generated}/sycl_fingerprint.h"
  CONTENT "#define GPUBENCH_SYCL_FINGERPRINT \"${fingerprint}\"\n")

set(newer_library "${folder}/libstdc++.so.6")
file(REMOVE "${newer_library}")
if(NOT GPUBENCH_HAS_SYCL)
  file(REMOVE "${plugin}")
  return()
endif()

file(REAL_PATH "${GPUBENCH_SYCL_COMPILER}" runtime)
cmake_path(GET runtime PARENT_PATH runtime)
cmake_path(REPLACE_FILENAME runtime lib)
file(MAKE_DIRECTORY "${folder}")

# A process has one libstdc++, and conda-forge's SYCL runtime finds no device with an older one than
# its own. If the link is left dangling, the loader passes over it.
if(EXISTS "${runtime}/libstdc++.so.6")
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so.6
    OUTPUT_VARIABLE ours OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH "${ours}" ours)
  file(REAL_PATH "${runtime}/libstdc++.so.6" theirs)
  string(REGEX MATCH "6[.0-9]*$" our_version "${ours}")
  string(REGEX MATCH "6[.0-9]*$" their_version "${theirs}")
  if(their_version VERSION_GREATER our_version)
    file(CREATE_LINK "${runtime}/libstdc++.so.6" "${newer_library}" SYMBOLIC)
    install(FILES "${newer_library}" DESTINATION "${GPUBENCH_PLUGIN_FOLDER}" COMPONENT sycl)
  endif()
endif()

# One file for all the kernels, since SYCL's headers take most of the time to compile.
list(TRANSFORM kernel_sources REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
file(CONFIGURE OUTPUT "${generated}/sycl_kernels.cpp" CONTENT "${includes}" @ONLY)

# By default DPC++ reorders sums. Each kernel is a module, so a process compiles only what it runs.
set(flags -fsycl -fsycl-device-code-split=per_kernel -std=c++20 -O2 -fp-model=precise -fPIC
  -fvisibility=hidden)
set(warnings -Wall -Wextra -Wno-missing-field-initializers)
if(GPUBENCH_WERROR)
  list(APPEND warnings -Werror)
endif()
set(objects "")
foreach(source IN ITEMS "${generated}/sycl_kernels.cpp" devices.cpp table.cpp)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source STEM name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
    COMMAND "${GPUBENCH_THROUGH_CCACHE}" "${source}" "${object}"
            "${GPUBENCH_SYCL_COMPILER}" ${flags} ${warnings} -MMD -MF "${object}.d"
            -I "${PROJECT_SOURCE_DIR}" -I "${PROJECT_SOURCE_DIR}/harness" -I "${generated}"
            -c "${source}" -o "${object}"
    COMMENT "Compiling ${name} for the SYCL plug-in" VERBATIM)
  list(APPEND objects "${object}")
endforeach()
add_custom_command(OUTPUT "${plugin}" DEPENDS ${objects}
  COMMAND "${GPUBENCH_SYCL_COMPILER}" ${flags} -shared ${objects} "-Wl,-rpath,${runtime}"
          -o "${plugin}"
  COMMENT "Linking the SYCL plug-in" VERBATIM)
add_custom_target(sycl_plugin ALL DEPENDS "${plugin}")
install(FILES "${plugin}" DESTINATION "${GPUBENCH_PLUGIN_FOLDER}" COMPONENT sycl)
