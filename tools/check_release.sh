#!/usr/bin/env bash
# Tries each way of installing warpsan as a new user would, each in a bare Debian 12 root. Run it as root.
# shellcheck disable=SC2016 # The quoted commands are expanded in that root.
set -euo pipefail

checkout=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
readonly checkout packages=$checkout/build/packages

if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: $0 FOLDER [deb] [tarball] [fetchcontent]

FOLDER holds the roots, and keeps the bare one for the next run. The first two ways take the packages that cpack left
in build/packages, and the third takes the last commit. The default is all three." >&2
  exit 125
fi
work=$(realpath -m "$1")
readonly work
shift
(($# > 0)) || set -- deb tarball fetchcontent

# inside USER SCRIPT runs it in $root, whose mounts and processes end with it. pip is given this machine's index, proxy
# and certificates, and nothing else of the environment goes in.
inside() {
  local name settings=(HOME=/home/user PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive PIP_CERT=/etc/host.crt)
  for name in PIP_INDEX_URL http_proxy https_proxy; do
    [[ -z ${!name:-} ]] || settings+=("$name=${!name}")
  done
  unshare --pid --kill-child --mount-proc="$root/proc" chroot --userspec="$1:$1" "$root" \
    env --ignore-environment --chdir=/home/user "${settings[@]}" bash -euxo pipefail -c "$2"
}

# new_root NAME PACKAGE... sets `root` to a fresh one, with a user and those packages.
new_root() {
  root=$work/$1
  if [[ ! -d $work/bare ]]; then
    rm -rf "$work/bare.partial"
    debootstrap --variant=minbase bookworm "$work/bare.partial"
    mv "$work/bare.partial" "$work/bare"
  fi
  if [[ -e $root && ! -e $root/etc/host.crt ]]; then
    echo "$root is in the way, and is not a root that this script made" >&2
    exit 125
  fi
  rm -rf --one-file-system "$root"
  install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/host.crt"
  cp -a "$work/bare/." "$root"
  cp /etc/hosts /etc/resolv.conf "$root/etc"
  chroot "$root" useradd --create-home --user-group user
  inside root "apt-get update -qq && apt-get install -qq --no-install-recommends ${*:2} >/dev/null"
}

# With `warpsan` on the PATH and its folder in `prefix`. The host's line in the report comes from libdw.
readonly first_run='
  warpsan setup
  cp "$prefix/share/doc/warpsan/examples/race.cu" .
  status=0
  warpsan run --json race.json race.cu || status=$?
  test $status = 66
  grep "\"kind\": \"data-race\"" race.json
  grep "\"function\": \"main\"" race.json
  warpsan run -DFIXED --model lockstep race.cu
  warpsan disasm --sass race.cu | grep -c BAR.SYNC'

check_deb() {
  new_root deb
  cp "$packages"/warpsan_*.deb "$root/tmp"
  inside root 'apt-get install -qq --no-install-recommends /tmp/warpsan_*.deb >/dev/null'
  inside user "prefix=/usr $first_run"
  inside root 'apt-get purge -qq warpsan >/dev/null && test -z "$(find /usr -name "*warpsan*")"'
}

check_tarball() {
  new_root tarball g++ python3-pip
  cp "$packages"/warpsan-*.tar.gz "$root/tmp"
  inside user 'prefix="$HOME/my tools"
    export XDG_CACHE_HOME="$HOME/my cache"
    mkdir "$prefix"
    tar -xf /tmp/warpsan-*.tar.gz -C "$prefix" --strip-components=1
    PATH=$prefix/bin:$PATH'"$first_run"
}

check_fetchcontent() {
  # shellcheck source=tools/install.sh
  new_root fetchcontent git python3-pip \
    "$(source "$checkout/tools/install.sh" && echo "${product_packages[@]%%:*}" "${decoder_packages[@]%%:*}")"
  git clone --quiet --bare --no-local "$checkout" "$root/home/user/warpsan.git"
  inside root 'chown -R user: warpsan.git'
  inside user 'git -C warpsan.git archive HEAD share/warpsan tests/install/consumer | tar -x
    python3 share/warpsan/fetch_tools.py ~/.cache/warpsan --only nvcc
    export CUDACXX=~/.cache/warpsan/toolkit/nvidia/cu13/bin/nvcc
    cmake -S tests/install/consumer -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
      -DWARPSAN_FORCE_OPTIMISATION=OFF -DWARPSAN_REPOSITORY="file://$HOME/warpsan.git" \
      -DWARPSAN_COMMIT="$(git -C warpsan.git rev-parse HEAD)"
    cmake --build build --parallel '"${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"'
    ctest --test-dir build -R repaired --no-tests=error --output-on-failure
    if ctest --test-dir build -R racy --output-on-failure; then exit 1; fi
    grep "\"kind\": \"data-race\"" build/racy.json'
}

mkdir -p "$work"
for way in "$@"; do
  "check_$way"
  echo "check_release: $way passed"
done
