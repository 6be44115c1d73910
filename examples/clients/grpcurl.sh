#!/usr/bin/env bash
# A sum of squares and its gradient, in one call. Usage: grpcurl.sh HOST:PORT
set -euo pipefail

grpcurl -plaintext -d @ "$1" gradport.v1.Gradport/Evaluate <<'END'
{
  "definition": {
    "text": "r = y - X @ b; sum(r * r)",
    "data": {"X": {"shape": [3, 2], "values": [1, 0, 1, 1, 1, 2]}, "y": {"values": [1, 3, 4]}}
  },
  "inputs": {"b": {"values": [1, 2]}},
  "gradient": true,
  "format": {"encoding": "ENCODING_NUMBERS"}
}
END
