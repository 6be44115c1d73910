"""A large table takes the memory of the columns in use, and an array that of one copy."""

import json
import subprocess
import sys

import numpy as np
import pytest

# A child starts with its parent's peak, so the parent must be small.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


def value_and_peak_bytes(server, text, inputs):
    command = ["gradport", "eval", "-e", text, "--json", "--server", server, "--inputs", inputs]
    result = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True)
    return json.loads(result.stdout)["value"], int(result.stderr) * 1024


@pytest.mark.parametrize(("dtype", "element_bytes"), [("i1", 1), ("f4", 4), (">u2", 4)])
def test_an_npy_file_is_held_once(server, tmp_path, dtype, element_bytes):
    file, held = tmp_path / "X.npy", 160_000_000
    size = held // element_bytes
    np.save(file, np.full((size // 10, 10), 3, dtype))
    value, peak = value_and_peak_bytes(server, "data X; target += X == 3", f"X={file}")
    file.unlink()
    assert value == size
    assert peak < 1.4 * held


@pytest.mark.slow
def test_one_column_of_a_gigabyte(server, tmp_path):
    table, rows = tmp_path / "wide.csv", 1_000_000
    with table.open("w") as file:
        file.write(",".join(f"c{k}" for k in range(100)) + "\n")
        for _ in range(rows // 1000):
            file.write(("0.2500000," * 99 + "0.5000000\n") * 1000)
    assert table.stat().st_size > 1e9

    value, peak = value_and_peak_bytes(server, "data c99; target += c99", table)
    table.unlink()
    assert value == rows / 2
    assert peak < 100e6
