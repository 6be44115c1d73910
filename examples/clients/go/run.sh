#!/usr/bin/env bash
# Generates the client and runs main.go, or sample/main.go, with Debian's Go libraries.
# Usage: run.sh HOST:PORT [sample]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

generated=$(mktemp -d)
trap 'rm -r "$generated"' EXIT
mkdir "$generated/src"
protoc --proto_path=../../../proto --go_out="$generated/src" --go-grpc_out="$generated/src" \
  ../../../proto/gradport/v1/*.proto
GO111MODULE=off GOPATH=$generated:/usr/share/gocode go run "${2:-.}/main.go" "$1"
