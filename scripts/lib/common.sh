# shellcheck shell=bash
# Sourced by every script: strict mode, the repository's root, and messages.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

# nproc would otherwise answer with these, which say how to run a benchmark, not a build.
cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
  say "$@"
  exit 1
}

# usage STATUS prints the comment that opens the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

case ${1:-} in -h | --help) usage 0 ;; esac

# build_preset NAME [CMAKE_ARGUMENT...]
build_preset() {
  if ! have cmake || ! have ninja; then
    die "cmake and ninja are needed; scripts/quickstart installs them"
  fi
  (cd "$root" && cmake --preset "$@" && cmake --build --preset "$1")
}

# cached BUILD NAME prints a variable of that build's CMake cache.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# googletest_ran LOG, because a test program exits 0 when it ran nothing.
googletest_ran() { grep -Eq '^\[  PASSED  \] [1-9]' "$1"; }

# Prints the folder of the toolkit that the build would use, if it is CUDA 13.
find_cuda_13() {
  local nvcc
  nvcc=$(PATH=${CUDA_HOME:+$CUDA_HOME/bin:}${CUDA_PATH:+$CUDA_PATH/bin:}$PATH:/usr/local/cuda/bin \
    command -v nvcc) || return
  [[ $("$nvcc" --version) == *"release 13."* ]] || return
  dirname "$(dirname "$(readlink -f "$nvcc")")"
}
