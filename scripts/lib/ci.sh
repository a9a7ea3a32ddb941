# shellcheck shell=bash
# What .ci/run and .ci/full share.

# CI would prove little if the tests of GPU code were skipped.
require_cuda_13() {
  CUDA_HOME=$(find_cuda_13 || "${root:?}/scripts/install-cuda" 13)
  export CUDA_HOME
}

# stage NAME COMMAND... prints how long it took, which is what to watch as the project grows.
stage() {
  local start=$SECONDS
  printf '\n==== %s\n' "$1"
  "${@:2}"
  printf '==== %s passed in %d s (%d s in all)\n' "$1" $((SECONDS - start)) "$SECONDS"
}
