"""Times `sum(b * b)` and an upload from Python, through shared memory and through gRPC."""

import argparse
import functools
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import gradport
from bench import PROGRAMS
from bench.service import serving
from bench.timing import time_calls

SIZES = (100, 30_000, 187_500)


def measure(address: str, upload_bytes: int, seconds: float) -> dict[str, Any]:
    """It uses only what the first release has, so that any client can run it."""
    figures: dict[str, Any] = {}
    with gradport.connect(address, progress=None) as gp:
        figures["device"] = gp.info()["device"]["name"]
        model = gp.compile("sum(b * b)")
        for size in SIZES:
            point = {"b": np.random.default_rng(size).normal(size=size)}
            timed = time_calls(functools.partial(model.value_and_grad, point), seconds)
            if timed["numbers"]["gradient"]["b"] != (2 * point["b"]).tolist():
                sys.exit("a gradient is wrong")
            figures[f"{8 * size:,} bytes, us"] = 1e3 * timed["ms"]
        matrix = np.random.default_rng(0).random((upload_bytes // 512 + 1, 64))
        gp.upload(matrix[: 1 << 16]).release()  # Builds the kernels of uploads.
        start = time.perf_counter()
        with gp.upload(matrix):
            figures["upload, GB/s"] = matrix.nbytes / 1e9 / (time.perf_counter() - start)
    return figures


def in_new_process(client: Path, *arguments: str | float) -> dict[str, Any]:
    script = "import json, bench.round_trips as r; print(json.dumps(r.measure(*%r)))"
    paths = os.pathsep.join(map(str, [client, Path(__file__).parent.parent, *sys.path]))
    command = [sys.executable, "-c", script % (arguments,)]
    return dict(
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench local", description=__doc__)
    add = parser.add_argument
    add("--device", default="", help="gpu, cpu or an index (default: a GPU if there is one)")
    add("--upload", type=float, default=2e9, help="bytes (default 2e9)")
    add("--seconds", type=float, default=1.0, help="how long to time each for (default 1)")
    add("--beside", type=Path, help="the client/python folder of another release, to time too")
    arguments = parser.parse_args()

    own = Path(gradport.__file__).parent.parent
    ways = {"shared memory": (own, "on"), "gRPC": (own, "off")}
    if arguments.beside:
        ways["other release"] = (arguments.beside, "off")
    program = PROGRAMS / "gradport-server"
    results = {}
    for way, (client, shared) in ways.items():
        flags = ["--listen", "127.0.0.1:0", "--shared-memory", shared, "--log-level", "warn"]
        flags += ["--device", arguments.device] if arguments.device else []
        with serving(program, "--exit-on-stdin-close", *flags) as (address, _):
            results[way] = in_new_process(client, address, int(arguments.upload), arguments.seconds)

    print(*{figures.pop("device") for figures in results.values()})
    print(f"{'':<20}", *(f"{way:>14}" for way in results))
    for row in results["gRPC"]:
        print(f"{row:<20}", *(f"{figures[row]:>14.1f}" for figures in results.values()))
    return 0
