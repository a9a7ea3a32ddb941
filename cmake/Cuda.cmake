# Finds nvcc, and chooses its targets.

set(GPUBENCH_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(GPUBENCH_CUDA_ARCHITECTURES "" CACHE STRING
  "Compute capabilities to compile for, such as 75;90. Empty means 70 to 120, as nvcc allows")

set(GPUBENCH_HAS_CUDA OFF)
set(cuda_absence "GPUBENCH_CUDA is OFF")
if(NOT GPUBENCH_CUDA STREQUAL "OFF")
  # FindCUDAToolkit insists on the runtime library, which nothing here links.
  find_program(GPUBENCH_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
  set(cuda_absence "nvcc was not found on PATH, in CUDA_HOME or in /usr/local/cuda")
endif()
if(GPUBENCH_NVCC AND NOT GPUBENCH_CUDA STREQUAL "OFF")
  execute_process(COMMAND "${GPUBENCH_NVCC}" --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" banner "${banner}")
  set(GPUBENCH_CUDA_VERSION "${CMAKE_MATCH_1}")
  file(REAL_PATH "${GPUBENCH_NVCC}" toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  cmake_path(GET toolkit PARENT_PATH GPUBENCH_CUDA_ROOT)
  find_path(GPUBENCH_CUDA_HEADERS cudaTypedefs.h NO_CACHE NO_DEFAULT_PATH
    HINTS "${GPUBENCH_CUDA_ROOT}" /usr
    PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
  if(GPUBENCH_CUDA_VERSION VERSION_LESS 12)
    set(cuda_absence "${GPUBENCH_NVCC} is version ${GPUBENCH_CUDA_VERSION}, and 12 or later is needed")
  elseif(NOT GPUBENCH_CUDA_HEADERS)
    set(cuda_absence "cudaTypedefs.h was not found beside ${GPUBENCH_NVCC}")
  else()
    set(GPUBENCH_HAS_CUDA ON)
  endif()
endif()

if(GPUBENCH_HAS_CUDA)
  set(GPUBENCH_CUDA_TARGETS ${GPUBENCH_CUDA_ARCHITECTURES})
  if(NOT GPUBENCH_CUDA_TARGETS)
    execute_process(COMMAND "${GPUBENCH_NVCC}" --list-gpu-code OUTPUT_VARIABLE offered)
    foreach(architecture IN ITEMS 70 75 80 86 89 90 100 120)
      if(offered MATCHES "sm_${architecture}\n")
        list(APPEND GPUBENCH_CUDA_TARGETS ${architecture})
      endif()
    endforeach()
    if(GPUBENCH_NATIVE)
      gpubench_native_cuda_targets(GPUBENCH_CUDA_TARGETS "${GPUBENCH_CUDA_TARGETS}")
    endif()
  endif()
  set(GPUBENCH_NVCC_FLAGS -std=c++20 -O3 --expt-relaxed-constexpr -Wno-deprecated-gpu-targets)
  # A kernel that uses local memory would measure that, and not what it is meant to.
  list(APPEND GPUBENCH_NVCC_FLAGS -Xptxas=--warn-on-local-memory-usage,--warn-on-spills)
  # nvcc refuses host compilers newer than itself, so let it use the one it was installed with.
  if(DEFINED ENV{CUDAHOSTCXX})
    list(APPEND GPUBENCH_NVCC_FLAGS -ccbin "$ENV{CUDAHOSTCXX}")
  endif()
  if(GPUBENCH_WERROR)
    list(APPEND GPUBENCH_NVCC_FLAGS -Werror all-warnings -Xptxas=--warning-as-error)
  endif()
  foreach(architecture IN LISTS GPUBENCH_CUDA_TARGETS)
    list(APPEND GPUBENCH_NVCC_FLAGS
      -gencode arch=compute_${architecture},code=sm_${architecture}
      -gencode arch=compute_${architecture},code=compute_${architecture})
  endforeach()
  list(TRANSFORM GPUBENCH_CUDA_TARGETS PREPEND sm_)
  list(JOIN GPUBENCH_CUDA_TARGETS " " GPUBENCH_CUDA_TARGETS)
  message(STATUS "CUDA ${GPUBENCH_CUDA_VERSION} back end, for ${GPUBENCH_CUDA_TARGETS}")
elseif(GPUBENCH_CUDA STREQUAL "ON")
  message(FATAL_ERROR "GPUBENCH_CUDA is ON, but ${cuda_absence}")
else()
  message(NOTICE "Building without CUDA: ${cuda_absence}.")
endif()
