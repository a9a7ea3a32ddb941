# Imitations of cuBLASLt, hipBLASLt, NCCL and RCCL, in lib/ of this folder's build. They link none of
# the product's code, and take NVIDIA's numbers from NVIDIA's headers.
if(NOT GPUBENCH_HAS_CUDA)
  return()
endif()
set(places HINTS "${GPUBENCH_CUDA_ROOT}" NO_CACHE
  PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
find_path(nccl_headers nccl.h ${places})
find_path(cublas_headers cublasLt.h ${places})
if(NOT nccl_headers OR NOT cublas_headers)
  message(NOTICE "The tests of cuBLASLt and NCCL will be skipped: their headers were not found.")
  return()
endif()

add_custom_target(standin_libraries)
function(standin_library name version is_for_amd)
  add_library(standin_${name} MODULE ${ARGN})
  target_compile_definitions(standin_${name} PRIVATE STANDIN_FOR_AMD=${is_for_amd})
  target_compile_options(standin_${name} PRIVATE -O1 -Wall -Wextra
    $<$<BOOL:${GPUBENCH_WERROR}>:-Werror>)
  target_include_directories(standin_${name} SYSTEM PRIVATE "${cublas_headers}" "${nccl_headers}")
  target_link_libraries(standin_${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
  add_dependencies(standin_libraries standin_${name})
endfunction()

standin_library(cublasLt 13 0 lt.cpp lt_of_nvidia.cpp)
target_include_directories(standin_cublasLt PRIVATE "${PROJECT_SOURCE_DIR}"
  "${PROJECT_SOURCE_DIR}/harness")
target_link_libraries(standin_cublasLt PRIVATE fmt::fmt)
standin_library(hipblaslt 1 1 lt.cpp lt_of_amd.cpp)
standin_library(nccl 2 0 nccl.cpp)
standin_library(rccl 1 1 nccl.cpp)
