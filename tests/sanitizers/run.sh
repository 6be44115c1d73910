#!/usr/bin/env bash
# Runs the server's tests with the programs of the build folder $1. A report from any process fails
# it, even from one whose end no test looks at.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

export GRADPORT_BIN=$PWD/$1/bin
reports=$PWD/$1/reports
rm -rf "$reports" && mkdir "$reports"
common=log_path=$reports/report:external_symbolizer_path=/usr/bin/llvm-symbolizer-22
# LLVM, inside PoCL, gives a thread its own signal stack. ASan would then free the wrong one, and
# abort: https://github.com/google/sanitizers/issues/1152
export ASAN_OPTIONS=$common:use_sigaltstack=0 UBSAN_OPTIONS=$common:print_stacktrace=1
export LSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/leaks.txt:print_suppressions=0
export TSAN_OPTIONS=$common:suppressions=$PWD/tests/sanitizers/races.txt

status=0
"$GRADPORT_BIN/server_test" --gtest_brief=1 || status=$?
# The short soak measures resident memory, which ASan's record of freed blocks swamps.
[[ $1 == *asan ]] && tests='not soak' || tests=''
.venv/bin/pytest --quiet -m 'not slow and not soak' -k "$tests" "${@:2}" \
  tests/server tests/operations tests/jobs || status=$?
# Open MPI leaks in plugins that it has unloaded by the end, so no suppression can name them.
ASAN_OPTIONS+=:detect_leaks=0 .venv/bin/pytest --quiet -m 'not slow' "${@:2}" tests/ranks ||
  status=$?
if [[ -n $(ls "$reports") ]]; then
  sed -n '/SUMMARY\|CHECK failed/p' "$reports"/* | sort | uniq -c
  echo "the reports are in $reports" >&2
  exit 1
fi
exit $status
