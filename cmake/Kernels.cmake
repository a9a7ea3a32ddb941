# Compiles SIMT kernels for each back end, and embeds them in the program.

include(cmake/NativeTargets.cmake)
include(cmake/Cuda.cmake)
include(cmake/Hip.cmake)
include(cmake/Sycl.cmake)

# Adds the file to `files`, and the assembly that embeds it under that label to `embedded`.
macro(gpubench_embed label file)
  list(APPEND files "${file}")
  string(APPEND embedded "GPUBENCH_EMBED(${label}, \"${file}\")\n")
endmacro()

# gpubench_add_kernels(TARGET NAME SOURCE [NOT_SYCL | CUDA_ONLY]) defines
# `const KernelImage& NAME_image()` in TARGET. The global properties GPUBENCH_KERNEL_NAMES and
# GPUBENCH_KERNEL_SOURCES list the files for HIP, and GPUBENCH_SYCL_SOURCES those for the plug-in.
function(gpubench_add_kernels target name source)
  cmake_parse_arguments(PARSE_ARGV 3 kernels "NOT_SYCL;CUDA_ONLY" "" "")
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  if(kernels_CUDA_ONLY)
    set(GPUBENCH_HIP_TARGETS "")
  else()
    set_property(GLOBAL APPEND PROPERTY GPUBENCH_KERNEL_NAMES ${name})
    set_property(GLOBAL APPEND PROPERTY GPUBENCH_KERNEL_SOURCES "${source}")
    if(NOT kernels_NOT_SYCL)
      set_property(GLOBAL APPEND PROPERTY GPUBENCH_SYCL_SOURCES "${source}")
    endif()
  endif()

  set(stem "${PROJECT_BINARY_DIR}/images/${name}")
  set(includes -I "${PROJECT_SOURCE_DIR}" -I "${PROJECT_SOURCE_DIR}/harness")
  set(files "")
  set(embedded "")
  set(fatbin "{}")
  set(code_objects "")
  if(GPUBENCH_HAS_CUDA)
    add_custom_command(OUTPUT "${stem}.fatbin" DEPENDS "${source}" DEPFILE "${stem}.fatbin.d"
      COMMAND "${GPUBENCH_THROUGH_CCACHE}" "${source}" "${stem}.fatbin"
              "${GPUBENCH_NVCC}" ${GPUBENCH_NVCC_FLAGS} -fatbin -MD -MF "${stem}.fatbin.d"
              ${includes} "${source}" -o "${stem}.fatbin"
      COMMENT "Compiling the ${name} kernels for ${GPUBENCH_CUDA_TARGETS}" VERBATIM)
    gpubench_embed(${name}_cuda "${stem}.fatbin")
    set(fatbin "GPUBENCH_EMBEDDED(${name}_cuda)")
  endif()
  # Not as one bundle, which HIP refuses if any GPU of the machine is missing from it. Clang
  # ignores -MD when it compiles for a device alone.
  foreach(architecture IN LISTS GPUBENCH_HIP_TARGETS)
    set(object "${stem}.${architecture}.co")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
      COMMAND "${GPUBENCH_THROUGH_CCACHE}" "${source}" "${object}"
              "${GPUBENCH_HIP_COMPILER}" ${GPUBENCH_HIP_FLAGS} --offload-arch=${architecture}
              -Xclang -dependency-file -Xclang "${object}.d" -Xclang -MT -Xclang "${object}"
              ${includes} "${source}" -o "${object}"
      COMMENT "Compiling the ${name} kernels for ${architecture}" VERBATIM)
    gpubench_embed(${name}_${architecture} "${object}")
    string(APPEND code_objects "{\"${architecture}\", GPUBENCH_EMBEDDED(${name}_${architecture})},")
  endforeach()

  configure_file("${PROJECT_SOURCE_DIR}/cmake/kernel_image.cpp.in" "${stem}.cpp" @ONLY)
  set_source_files_properties("${stem}.cpp" PROPERTIES OBJECT_DEPENDS "${files}")
  # Never through a compiler cache, which would not see a change in the embedded files.
  add_library(${name}_image OBJECT "${stem}.cpp")
  set_target_properties(${name}_image PROPERTIES CXX_COMPILER_LAUNCHER "")
  target_link_libraries(${name}_image PRIVATE gpubench_device)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}_image>)
endfunction()
