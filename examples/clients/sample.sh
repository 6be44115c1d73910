#!/usr/bin/env bash
# Posterior draws of a mean, as a stream of JSON messages. Usage: sample.sh HOST:PORT
set -euo pipefail

server=$1
call() { grpcurl -plaintext -d "$2" "$server" "gradport.v1.Gradport/$1"; }

model=$(call Compile '{
  "text": "data y; param mu; y ~ normal(mu, 1)",
  "data": {"y": {"values": [0, 1, 3, 4]}}
}' | sed -n 's/^ *"handle": \("[^"]*"\).*/\1/p')

call Sample '{"model": '"$model"', "chains": 2, "draws": 500, "seed": 1, "numbers": true}'
call Release '{"handles": ['"$model"']}' >/dev/null
