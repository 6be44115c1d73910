#!/usr/bin/env bash
# Runs what `./dev bench pack` packed, as .pack/run, with no gRPC or build tools installed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
usage: .pack/run COMMAND
  bench [OPTION...]     the benchmark, with the options of ./dev bench
  test [NAME...]        the C++ tests, or those named, such as device; GTEST_FILTER narrows them
  pytest [OPTION...]    the Python tests, with this machine's python3
  exec PROGRAM [ARG...] anything else, with the packed programs on the PATH
END
}

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
tar -xzf .pack/programs.tar.gz -C "$unpacked"
export GRADPORT_BIN=$unpacked/bin PATH=$unpacked/bin:$PATH

# Runs the programs together, and prints each one's output whole.
run_tests() {
  local programs=("$GRADPORT_BIN"/*_test) jobs=() failed=() i
  (($# == 0)) || programs=("${@/%/_test}")
  for i in "${!programs[@]}"; do
    "${programs[i]}" --gtest_brief=1 >"$unpacked/$i.log" 2>&1 &
    jobs[i]=$!
  done
  for i in "${!programs[@]}"; do
    wait "${jobs[i]}" || failed+=("${programs[i]##*/}")
    echo "== ${programs[i]##*/}"
    cat "$unpacked/$i.log"
  done
  ((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2 && return 1; }
}

# Tests take a GPU if there is one, so the log must say which device that was.
name_device() { bench_read 1 | grep -o '"name":"[^"]*"'; }

command=${1:-}
shift || true
case $command in
  bench) PYTHONPATH=tests:client/python${PYTHONPATH:+:$PYTHONPATH} python3 -m bench "$@" ;;
  test) name_device && run_tests "$@" ;;
  pytest) name_device && python3 -m pytest "$@" ;;
  exec) "$@" ;;
  *) usage >&2 && exit 2 ;;
esac
