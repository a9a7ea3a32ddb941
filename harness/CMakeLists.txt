# From the bottom up. A layer sees only those that it uses.

gpubench_add_layer(core OPTIMIZE 2
  USES fmt::fmt ${CMAKE_DL_LIBS}
  PRIVATE Boost::headers PkgConfig::rapidjson PkgConfig::xxhash simdjson::simdjson)

gpubench_add_layer(model OPTIMIZE 2
  USES gpubench_core)

gpubench_add_layer(device OPTIMIZE 1
  USES gpubench_model OpenMP::OpenMP_CXX
  PRIVATE PkgConfig::hwloc)

if(GPUBENCH_HAS_CUDA)
  set(unused_cuda "^cuda/not_built")
else()
  set(unused_cuda "^cuda/(cuda_|cupti|driver|nvml|tensor_map)")
endif()
gpubench_add_layer(backends OPTIMIZE 1
  WITHOUT "${unused_cuda}"
  USES gpubench_device
  PRIVATE hwy::hwy PkgConfig::hwloc)
target_include_directories(gpubench_backends PRIVATE "${PROJECT_BINARY_DIR}/generated")
if(GPUBENCH_HAS_CUDA)
  target_include_directories(gpubench_backends SYSTEM PRIVATE "${GPUBENCH_CUDA_HEADERS}")
  set_source_files_properties(backends/cuda/cuda_device.cpp backends/cuda/cuda_listing.cpp PROPERTIES
    COMPILE_DEFINITIONS "GPUBENCH_CUDA_TARGETS=\"${GPUBENCH_CUDA_TARGETS}\"")
endif()

gpubench_add_layer(workload OPTIMIZE 2
  USES gpubench_device)

gpubench_add_layer(suite OPTIMIZE 2
  USES gpubench_workload
  PRIVATE PkgConfig::yaml)

gpubench_add_layer(measure OPTIMIZE 2
  USES gpubench_suite)
gpubench_add_kernels(gpubench_measure measure measure/simt_kernels.cu)
gpubench_add_kernels(gpubench_measure clock measure/clock_kernels.cu NOT_SYCL)

gpubench_add_layer(results OPTIMIZE 2
  USES gpubench_measure)

gpubench_add_layer(formats OPTIMIZE 2
  USES gpubench_results)

gpubench_add_layer(run OPTIMIZE 1
  USES gpubench_formats
  PRIVATE gpubench_backends)
target_compile_definitions(gpubench_run PUBLIC "GPUBENCH_VERSION=\"${PROJECT_VERSION}\"")

gpubench_add_layer(document OPTIMIZE 1
  USES gpubench_core)

gpubench_add_layer(output OPTIMIZE 1
  USES gpubench_document gpubench_run)

gpubench_add_layer(commands/init OPTIMIZE 1
  USES gpubench_suite)

gpubench_add_layer(commands/compare OPTIMIZE 1
  USES gpubench_output
  PRIVATE Boost::headers)

gpubench_add_layer(commands/report OPTIMIZE 1
  USES gpubench_compare)

gpubench_add_layer(commands/tune OPTIMIZE 1
  USES gpubench_report)

gpubench_add_layer(commands/fleet OPTIMIZE 1
  USES gpubench_output
  PRIVATE Boost::headers)

gpubench_add_layer(commands/reproduce OPTIMIZE 1
  USES gpubench_report)

# The catalogue is embedded, so that a copy of the program alone has it.
block()
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/configs/vendor/*.yaml")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(embedded "")
  foreach(path IN LISTS files)
    get_filename_component(name "${path}" NAME)
    file(READ "${path}" text)
    string(APPEND embedded "\n{\"${name}\", R\"catalogue(${text})catalogue\"},")
  endforeach()
  configure_file(commands/reproduce/catalogue_files.cpp.in catalogue_files.cpp @ONLY)
  target_sources(gpubench_reproduce PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/catalogue_files.cpp")
endblock()
