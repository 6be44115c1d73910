#!/usr/bin/env bash
# A logistic regression on a real table. Each command starts a private server and talks gRPC to it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=${GRADPORT_BIN:-$PWD/build/bin}:$PATH

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

echo "The data: 944 respondents to the 1996 American National Election Study (examples/anes96.md)."
show cat examples/vote.gp
model=(examples/vote.gp --inputs examples/anes96.csv)
show gradport fit "${model[@]}"
show gradport eval "${model[@]}" --inputs examples/vote_start.json
show gradport explain "${model[@]}"
