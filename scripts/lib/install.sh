# shellcheck shell=bash
# What the install-* scripts share.

# install_once NAME FOLDER FUNCTION has FUNCTION fill `folder`, unless an earlier run did, and prints
# the folder. An empty FOLDER means NAME in the user's cache. A failure leaves nothing behind.
install_once() {
  folder=$(realpath -m "${2:-${XDG_CACHE_HOME:-${HOME:-${root:?}/build}/.cache}/gpubench/$1}")
  complete=$folder/.gpubench-$1
  if [[ ! -e $complete ]]; then
    mkdir -p "$folder"
    [[ -z $(ls -A "$folder") ]] || die "$folder is not empty; remove it or name another folder"
    say "installing $1 into $folder"
    trap '[[ -e $complete ]] || rm -rf "$folder"' EXIT
    "$3" >&2
    touch "$complete"
  fi
  echo "$folder"
}

# from_conda_forge PACKAGE... makes `folder` an environment that holds those.
from_conda_forge() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "this comes from conda-forge: install micromamba, mamba or conda first"
  rmdir "$folder"
  "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
}
