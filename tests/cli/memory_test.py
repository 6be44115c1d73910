"""A large table takes the memory of the columns in use."""

import json
import os
import subprocess

import pytest


@pytest.mark.slow
def test_one_column_of_a_gigabyte(server, tmp_path):
    table, rows = tmp_path / "wide.csv", 1_000_000
    with table.open("w") as file:
        file.write(",".join(f"c{k}" for k in range(100)) + "\n")
        for _ in range(rows // 1000):
            file.write(("0.2500000," * 99 + "0.5000000\n") * 1000)
    assert table.stat().st_size > 1e9

    command = ["gradport", "eval", "-e", "data c99; target += c99", "--json", "--server", server]
    client = subprocess.Popen([*command, "--inputs", table], stdout=subprocess.PIPE)
    with client.stdout as output:
        assert json.load(output)["value"] == rows / 2
    _, client.returncode, usage = os.wait4(client.pid, 0)
    table.unlink()
    assert usage.ru_maxrss * 1024 < 100e6
