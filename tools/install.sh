# shellcheck shell=bash
# Installs what `./dev` needs and finds missing: Debian's packages, nvcc, nvdisasm and the Python linters.

# Each entry is PACKAGE:SIGN, where the sign that it is installed is a command, a header or a library of clang's.
# shellcheck disable=SC2034
readonly product_packages=(
  g++:g++
  cmake:cmake
  ninja-build:ninja
  pkgconf:pkg-config
  libcli11-dev:CLI/CLI.hpp
  libdw-dev:elfutils/libdwfl.h
  libelf-dev:gelf.h
  libexpected-dev:tl/expected.hpp
  libfmt-dev:fmt/core.h
  liblz4-dev:lz4.h
  libxxhash-dev:xxhash.h
  libzstd-dev:zstd.h
  nlohmann-json3-dev:nlohmann/json.hpp
) decoder_packages=(
  libzydis-dev:Zydis/Zydis.h
) test_packages=(
  libgtest-dev:gtest/gtest.h
  libgmock-dev:gmock/gmock.h
  graphviz:dot
  python3:python3
  python3-jsonschema:jsonschema
) browser_packages=(
  chromium:chromium
) fuzz_packages=(
  clang:clang++
  libclang-rt-dev:libclang_rt.fuzzer.a
  llvm:llvm-symbolizer
  python3:python3
) lint_packages=(
  git:git
  clang-format:clang-format
  clang-tidy:clang-tidy
  shellcheck:shellcheck
)

readonly linter_wheels=(mypy==2.5.0 ruff==0.17.8)

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/warpsan
readonly fetcher=${BASH_SOURCE[0]%/*}/../share/warpsan/fetch_tools.py

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 125
}

is_installed() {
  case $1 in
    *.h | *.hpp) [[ -e /usr/include/$1 || -e ${CONDA_PREFIX:-/usr/local}/include/$1 ]] ;;
    *.a) [[ -e $(clang++ -print-file-name="${1%.a}-$(uname -m).a" 2>/dev/null) ]] ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

apt_install() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  local instead="or use environment.yml (see docs/development.md)"
  is_installed apt-get || die "this system has no apt; install its own packages for $*, $instead"
  if ((EUID != 0)); then
    is_installed sudo || die "there is no sudo; as root, run 'apt-get install $*', $instead"
    as_root=(sudo "${as_root[@]}")
  fi
  say "installing with apt: $*"
  # One unreachable source should not stop an install from the others.
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || say "apt could not refresh all its lists"
  "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" </dev/null >&2 ||
    die "apt could not install them; install them yourself, $instead"
}

# need_packages PACKAGE:SIGN...
need_packages() {
  local entry missing=()
  for entry in "$@"; do
    is_installed "${entry#*:}" || missing+=("${entry%%:*}")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

need_pip() {
  python3 -m pip --version &>/dev/null || apt_install python3-pip ca-certificates
}

# fetch_tool nvcc|nvdisasm does what `warpsan setup` would.
fetch_tool() {
  need_pip
  PIP_ROOT_USER_ACTION=ignore python3 "$fetcher" "$cache" --only "$1" </dev/null || exit
}

# install_wheels FOLDER WHEEL... fills the folder only once all of them have arrived.
install_wheels() {
  local folder=$1
  shift
  need_pip
  say "installing with pip, into $folder: $*"
  mkdir -p "${folder%/*}"
  local partial
  partial=$(mktemp -d "$folder.XXXXXX")
  if ! PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --only-binary :all: \
    --target "$partial" "$@" </dev/null >&2; then
    rm -rf "$partial"
    die "pip could not install them"
  fi
  rm -rf "$folder"
  mv "$partial" "$folder"
}

# Sets `nvcc` to a CUDA 13 compiler, and makes it the first on PATH.
need_nvcc() {
  local toolkit=$cache/toolkit/nvidia/cu13
  for nvcc in "$(command -v nvcc)" /usr/local/cuda/bin/nvcc "$toolkit/bin/nvcc" ""; do
    [[ -x $nvcc && $("$nvcc" --version) == *"release 13."* ]] && break
  done
  if [[ -z $nvcc ]]; then
    say "found no nvcc 13, so taking NVIDIA's wheels (about 300 MB on disk)"
    fetch_tool nvcc
    nvcc=$toolkit/bin/nvcc
  fi
  [[ $nvcc == "$(command -v nvcc)" ]] || PATH=${nvcc%/*}:$PATH
}

# For `warpsan disasm --sass`, which looks in these places. Call it after need_nvcc.
need_nvdisasm() {
  local beside_nvcc
  beside_nvcc=$(dirname "$(realpath "$nvcc")")/nvdisasm
  [[ -x $beside_nvcc || -x $cache/nvdisasm/nvidia/cu13/bin/nvdisasm ]] || is_installed nvdisasm ||
    fetch_tool nvdisasm
}

# Puts mypy and ruff on the paths, from a folder named after their versions and Python's.
need_linters() {
  local name
  name="$(python3 --version) ${linter_wheels[*]}"
  local folder=$cache/linters/${name//[ =]/-}
  [[ -d $folder ]] || install_wheels "$folder" "${linter_wheels[@]}"
  PATH=$folder/bin:$PATH
  export PYTHONPATH=$folder
}
