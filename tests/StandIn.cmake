# Builds the stand-in GPU as a project of its own, so that it is never linked into the product or
# installed. GPUBENCH_STANDIN names the folder of its libraries, or is empty where there are none.

set(GPUBENCH_STANDIN_BUILD "${PROJECT_BINARY_DIR}/standin-gpu" CACHE PATH
  "Where the stand-in GPU is built; several builds of gpubench may share one")
set(GPUBENCH_STANDIN "")
if(GPUBENCH_HAS_CUDA)
  set(GPUBENCH_STANDIN "${GPUBENCH_STANDIN_BUILD}/lib")
endif()
