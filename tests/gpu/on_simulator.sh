#!/bin/sh
# Stands for the warpsan command in `on_simulator.sh run --gpu ...`, with the simulator in the place of a GPU.
# An outer run provides that. WARPSAN_TEST_DEVICE has further options for it.
set -eu
build=${WARPSAN_TEST_BUILD:-$(dirname "$0")/../../build}
if [ -n "${STATUS_FILE:-}" ]; then
  command=$1
  shift
  status=0
  LD_PRELOAD="$build/tests/gpu/libthin_runtime.so:$LD_PRELOAD" "$build/bin/warpsan" "$command" \
    --nvcc-flag=-cudart=shared "$@" || status=$?
  echo "$status" >"$STATUS_FILE"
  exit
fi

STATUS_FILE=$(mktemp)
export STATUS_FILE
trap 'rm -f "$STATUS_FILE" "$STATUS_FILE.log"' EXIT
# shellcheck disable=SC2086 # the options are meant to be split
"$build/bin/warpsan" run --dev-no-checks --log-file "$STATUS_FILE.log" ${WARPSAN_TEST_DEVICE:-} "$0" "$@" || true
exit "$(cat "$STATUS_FILE")"
