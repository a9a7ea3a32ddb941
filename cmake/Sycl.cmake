# Finds DPC++. The program's side of the SYCL back end is built with or without it.

set(GPUBENCH_SYCL AUTO CACHE STRING "Build the SYCL plug-in: AUTO, ON or OFF")

set(GPUBENCH_HAS_SYCL OFF)
set(sycl_absence "GPUBENCH_SYCL is OFF")
if(NOT GPUBENCH_SYCL STREQUAL "OFF")
  find_program(GPUBENCH_SYCL_COMPILER icpx HINTS ENV SYCL_HOME
    PATHS "$ENV{ONEAPI_ROOT}/compiler/latest" PATH_SUFFIXES bin)
  set(sycl_absence "icpx was not found in SYCL_HOME, on PATH or in ONEAPI_ROOT")
endif()
if(GPUBENCH_SYCL_COMPILER AND NOT GPUBENCH_SYCL STREQUAL "OFF")
  execute_process(COMMAND "${GPUBENCH_SYCL_COMPILER}" --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "Compiler ([0-9.]+)" banner "${banner}")
  set(sycl_version "${CMAKE_MATCH_1}")
  if(sycl_version VERSION_GREATER_EQUAL 2025.3)
    set(GPUBENCH_HAS_SYCL ON)
  endif()
  set(sycl_absence "${GPUBENCH_SYCL_COMPILER} is not DPC++ 2025.3 or later")
endif()

if(GPUBENCH_HAS_SYCL)
  message(STATUS "SYCL plug-in, by DPC++ ${sycl_version}")
elseif(GPUBENCH_SYCL STREQUAL "ON")
  message(FATAL_ERROR "GPUBENCH_SYCL is ON, but ${sycl_absence}")
else()
  message(NOTICE "Building without the SYCL plug-in: ${sycl_absence}.")
endif()

# Programs look here first for shared libraries, as the plug-in may need a newer libstdc++.
set(GPUBENCH_PLUGIN_FOLDER lib/gpubench)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
list(PREPEND CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/${GPUBENCH_PLUGIN_FOLDER}")
list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN/../${GPUBENCH_PLUGIN_FOLDER}")
