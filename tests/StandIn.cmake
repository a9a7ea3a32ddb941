# Builds the stand-in GPU as a project of its own, so that it is never sanitized, linked into the
# product or installed. GPUBENCH_STANDIN names the folder of its libraries, or is empty where there
# are none.

set(GPUBENCH_STANDIN_BUILD "${PROJECT_BINARY_DIR}/standin-gpu" CACHE PATH
  "Where the stand-in GPU is built; several builds of gpubench may share one")
set(GPUBENCH_STANDIN_TOOLKIT "" CACHE PATH
  "The CUDA 13 toolkit for the stand-in GPU. Empty means the one that builds gpubench")
option(GPUBENCH_STANDIN_REQUIRED "Fail, rather than skip tests, for want of the stand-in GPU" OFF)

set(GPUBENCH_STANDIN "")
block(PROPAGATE GPUBENCH_STANDIN)
  set(source "${CMAKE_CURRENT_LIST_DIR}/standin-gpu")
  set(toolkit "${GPUBENCH_STANDIN_TOOLKIT}")
  if(NOT toolkit)
    set(toolkit "${GPUBENCH_CUDA_ROOT}")
  endif()
  find_path(standin_headers cuda_runtime_api.h NO_CACHE NO_DEFAULT_PATH HINTS "${toolkit}"
    PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
  set(is_cuda_13 "")
  if(standin_headers)
    file(STRINGS "${standin_headers}/cuda_runtime_api.h" is_cuda_13
      REGEX "^#define +CUDART_VERSION +13[0-9][0-9][0-9]$")
  endif()

  set(absence "")
  if(NOT GPUBENCH_HAS_CUDA)
    set(absence "this build has no CUDA")
  elseif(NOT is_cuda_13)
    set(absence "${toolkit} has no CUDA 13 headers; set GPUBENCH_STANDIN_TOOLKIT")
  else()
    set(GPUBENCH_STANDIN "${GPUBENCH_STANDIN_BUILD}/lib")
    set(own_tests ON)
    if(NOT EXISTS "${standin_headers}/nvrtc.h")
      set(own_tests OFF)
      set(absence "${toolkit} has no NVRTC, which the stand-in's own tests use")
    endif()
    set(shared_CMAKE_HOME_DIRECTORY "${source}")
    if(EXISTS "${GPUBENCH_STANDIN_BUILD}/CMakeCache.txt")
      load_cache("${GPUBENCH_STANDIN_BUILD}" READ_WITH_PREFIX shared_ CMAKE_HOME_DIRECTORY)
    endif()
    if(shared_CMAKE_HOME_DIRECTORY STREQUAL source)
      # Configured on every build, as another build may have changed or removed the shared folder.
      list(JOIN CMAKE_CXX_COMPILER_LAUNCHER "$<SEMICOLON>" launcher)
      add_custom_target(standin_gpu ALL
        COMMAND "${CMAKE_COMMAND}" -E env "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
                "${CMAKE_COMMAND}" -S "${source}" -B "${GPUBENCH_STANDIN_BUILD}" --log-level=WARNING
                "-DCUDAToolkit_ROOT=${toolkit}" "-DSTANDIN_GPU_TESTS=${own_tests}"
                "-DCMAKE_COMPILE_WARNING_AS_ERROR=${GPUBENCH_WERROR}"
                "-DCMAKE_CXX_COMPILER_LAUNCHER=${launcher}"
                "-DCMAKE_CUDA_COMPILER_LAUNCHER=${launcher}"
        COMMAND "${CMAKE_COMMAND}" --build "${GPUBENCH_STANDIN_BUILD}"
        COMMENT "Building the stand-in GPU" USES_TERMINAL VERBATIM)
    else()
      add_custom_target(standin_gpu)
      message(NOTICE "The stand-in GPU in ${GPUBENCH_STANDIN_BUILD} is used as it is: it belongs "
                     "to another checkout, ${shared_CMAKE_HOME_DIRECTORY}.")
    endif()
  endif()

  if(NOT absence)
    # CTest passes over a missing folder in silence, so a test that cannot run stands for it.
    set(script "${CMAKE_CURRENT_BINARY_DIR}/standin_tests.cmake")
    file(CONFIGURE OUTPUT "${script}" @ONLY CONTENT [[
if(EXISTS "@GPUBENCH_STANDIN_BUILD@/CTestTestfile.cmake")
  subdirs("@GPUBENCH_STANDIN_BUILD@")
else()
  add_test(standin.NOT_BUILT standin.NOT_BUILT)
  set_tests_properties(standin.NOT_BUILT PROPERTIES LABELS standin)
endif()
]])
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
  elseif(GPUBENCH_STANDIN_REQUIRED)
    message(FATAL_ERROR "GPUBENCH_STANDIN_REQUIRED is ON, but ${absence}")
  else()
    message(NOTICE "Some tests that use the stand-in GPU will be skipped: ${absence}.")
    file(GLOB suites RELATIVE "${source}/tests" "${source}/tests/*_test.c*")
    list(TRANSFORM suites REPLACE "_test\\..*" "")
    foreach(suite IN LISTS suites)
      add_test(NAME standin.${suite} COMMAND "${CMAKE_COMMAND}" -E echo "skipped: ${absence}")
      set_tests_properties(standin.${suite} PROPERTIES
        LABELS standin SKIP_REGULAR_EXPRESSION "^skipped: ")
    endforeach()
  endif()
endblock()
