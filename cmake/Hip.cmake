# Finds a clang that compiles for AMD's GPUs. The back end's host code is built with or without one.

set(GPUBENCH_HIP AUTO CACHE STRING "Embed kernels for AMD's GPUs: AUTO, ON or OFF")
set(GPUBENCH_HIP_ARCHITECTURES "" CACHE STRING
  "AMD architectures, such as gfx90a;gfx1100. Empty is all that are known, and all-major six")

# Version 4 of the code object's format is the newest that every ROCm 5 loads.
set(GPUBENCH_HIP_FLAGS -x hip -std=c++20 -O3 --cuda-device-only --no-gpu-bundle-output -nogpuinc
  -nogpulib -mcode-object-version=4 -Wall -Wextra)
if(GPUBENCH_WERROR)
  list(APPEND GPUBENCH_HIP_FLAGS -Werror)
endif()

# Sets `problem` unless the compiler can build and link a kernel for that architecture.
function(gpubench_try_hip compiler architecture)
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/hip_probe")
  file(WRITE "${probe}.cu" "#include \"device/simt.h\"
    GPUBENCH_KERNEL(probe, int, gpubench::simt::nap)\n")
  execute_process(RESULT_VARIABLE failed ERROR_VARIABLE errors OUTPUT_QUIET
    COMMAND "${compiler}" ${GPUBENCH_HIP_FLAGS} --offload-arch=${architecture}
            -I "${PROJECT_SOURCE_DIR}/harness" "${probe}.cu" -o "${probe}.co")
  set(problem "" PARENT_SCOPE)
  if(failed)
    string(REGEX MATCH "error: [^\n]*" errors "${errors}")
    set(problem "${compiler} cannot compile for ${architecture} (${errors})" PARENT_SCOPE)
  endif()
endfunction()

function(gpubench_validate_hip_compiler usable compiler)
  gpubench_try_hip("${compiler}" gfx90a)
  if(problem)
    set(${usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(GPUBENCH_HIP_TARGETS "")
block(PROPAGATE GPUBENCH_HIP_TARGETS)
  # One generic target for each family would need version 6 of the format, and so ROCm 6.4.
  set(wanted gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103
    gfx1150 gfx1151 gfx1200 gfx1201)
  set(named FALSE)
  if(GPUBENCH_HIP_ARCHITECTURES STREQUAL "all-major")
    set(wanted gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201)
  elseif(GPUBENCH_HIP_ARCHITECTURES)
    set(wanted ${GPUBENCH_HIP_ARCHITECTURES})
    set(named TRUE)
  elseif(GPUBENCH_NATIVE)
    gpubench_native_hip_targets(wanted "${wanted}" /sys/class/kfd/kfd/topology/nodes)
  endif()

  set(absence "GPUBENCH_HIP is OFF")
  if(NOT GPUBENCH_HIP STREQUAL "OFF")
    find_program(GPUBENCH_HIP_COMPILER VALIDATOR gpubench_validate_hip_compiler
      NAMES amdclang++ clang++-22 clang++-21 clang++-20 clang++-19 clang++
      HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin llvm/bin)
    set(absence "no clang 19 or later, with its lld, was found in ROCM_PATH, /opt/rocm or on PATH")
  endif()
  if(GPUBENCH_HIP_COMPILER AND NOT GPUBENCH_HIP STREQUAL "OFF")
    list(REMOVE_DUPLICATES wanted)
    foreach(architecture IN LISTS wanted)
      if(NOT architecture MATCHES "^gfx[0-9a-f]+$")
        message(FATAL_ERROR "GPUBENCH_HIP_ARCHITECTURES has '${architecture}'; write plain names "
                            "with semicolons between them, such as gfx90a;gfx1100")
      endif()
      gpubench_try_hip("${GPUBENCH_HIP_COMPILER}" ${architecture})
      if(NOT problem)
        list(APPEND GPUBENCH_HIP_TARGETS ${architecture})
      elseif(named OR GPUBENCH_HIP STREQUAL "ON")
        message(FATAL_ERROR "${problem}")
      else()
        set(absence "${problem}")
        message(NOTICE "Leaving out ${architecture}: ${problem}")
      endif()
    endforeach()
  endif()

  if(GPUBENCH_HIP_TARGETS)
    list(JOIN GPUBENCH_HIP_TARGETS " " listed)
    message(STATUS "HIP back end, with kernels from ${GPUBENCH_HIP_COMPILER} for ${listed}")
  elseif(GPUBENCH_HIP STREQUAL "ON" OR (named AND GPUBENCH_HIP))
    message(FATAL_ERROR "Kernels for AMD's GPUs were asked for, but ${absence}")
  else()
    message(NOTICE "Building without kernels for AMD's GPUs: ${absence}.")
  endif()
endblock()
