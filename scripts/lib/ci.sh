# shellcheck shell=bash
# What .ci/run and .ci/full share.

# CI would prove little if the tests of GPU code were skipped.
require_toolchains() {
  install_packages amd
  CUDA_HOME=$(find_cuda_13 || "${root:?}/scripts/install-cuda" 13)
  SYCL_HOME=${SYCL_HOME:-$("$root/scripts/install-sycl")}
  ROCM_RUNTIME_HOME=${ROCM_RUNTIME_HOME:-$("$root/scripts/install-rocm")}
  GPUBENCH_ONEDNN_LIBRARY=${GPUBENCH_ONEDNN_LIBRARY:-$("$root/scripts/install-onednn")/lib/libdnnl.so.3}
  GPUBENCH_PYTHON=${GPUBENCH_PYTHON:-$("$root/scripts/install-python")/bin/python}
  GPUBENCH_CUOBJDUMP=${GPUBENCH_CUOBJDUMP:-$("$root/scripts/install-cuobjdump")/bin/cuobjdump}
  export CUDA_HOME SYCL_HOME ROCM_RUNTIME_HOME GPUBENCH_ONEDNN_LIBRARY GPUBENCH_PYTHON GPUBENCH_CUOBJDUMP
}

# test_preset NAME [REGEX] fails if a test is skipped, unless it needs a real GPU or its
# "NAME: REASON" matches REGEX.
test_preset() {
  "$root/scripts/test" --preset "$1" --may-skip '^gpu\.|^e2e\.\w*RealGpu'"${2:+|$2}"
}

# stage NAME COMMAND... prints how long it took, which is what to watch as the project grows.
stage() {
  local start=$SECONDS
  printf '\n==== %s\n' "$1"
  "${@:2}"
  printf '==== %s passed in %d s (%d s in all)\n' "$1" $((SECONDS - start)) "$SECONDS"
}
