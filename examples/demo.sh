#!/usr/bin/env bash
# A logistic regression on a real table. Each command starts a private server and talks gRPC to it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=${GRADPORT_BIN:-$PWD/build/bin}:$PATH

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

inputs=(
  --inputs examples/anes96.csv
  --inputs 'X=examples/anes96.csv:selfLR,PID,age,educ,income'
  --inputs examples/vote_start.json
)

echo "The data: 944 respondents to the 1996 American National Election Study (examples/anes96.md)."
show cat examples/vote.gp
show cat examples/vote_start.json
show gradport eval examples/vote.gp "${inputs[@]}"
show gradport explain examples/vote.gp "${inputs[@]}"
