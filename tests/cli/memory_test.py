"""A large table takes the memory of the columns in use."""

import json
import subprocess
import sys

import pytest

# A child starts with its parent's peak, so the parent must be small.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


@pytest.mark.slow
def test_one_column_of_a_gigabyte(server, tmp_path):
    table, rows = tmp_path / "wide.csv", 1_000_000
    with table.open("w") as file:
        file.write(",".join(f"c{k}" for k in range(100)) + "\n")
        for _ in range(rows // 1000):
            file.write(("0.2500000," * 99 + "0.5000000\n") * 1000)
    assert table.stat().st_size > 1e9

    command = ["gradport", "eval", "-e", "data c99; target += c99", "--json", "--server", server]
    result = subprocess.run(
        [sys.executable, "-c", MEASURE, *command, "--inputs", table], capture_output=True
    )
    table.unlink()
    assert json.loads(result.stdout)["value"] == rows / 2
    assert int(result.stderr) * 1024 < 100e6
