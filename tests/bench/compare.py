"""Times gradport, through a private server, beside JAX and PyTorch, and checks the numbers."""

import argparse
import contextlib
import json
import math
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import PROGRAMS, report
from bench.contestants import Peer, plain_read, run_gradport
from bench.peer import PEERS
from bench.workloads import WORKLOADS, write_job


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default all")
    add("--peers", default=",".join(PEERS), help="a list, or 'none' (default %(default)s)")
    add("--peers-on-cpu", action="store_true", help="even when gradport is on a GPU")
    add("--no-cpp", dest="cpp", action="store_false", help="leave out the C++ client")
    add("--python", default="python3", help="the interpreter that has the peers (default python3)")
    add("--device", default="", help="gpu, cpu or an index (default: a GPU if there is one)")
    add("--scale", type=float, default=1.0, help="multiplies the size of the data (default 1)")
    add("--seconds", type=float, default=1.0, help="how long to time each for (default 1)")
    add("--json", type=Path, default="build/bench.json", help="all results (default %(default)s)")
    arguments = parser.parse_args()

    arguments.workloads = arguments.workloads or list(WORKLOADS)
    arguments.peers = [] if arguments.peers == "none" else arguments.peers.split(",")
    for names, known in (arguments.workloads, WORKLOADS), (arguments.peers, PEERS):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    if not 0 < arguments.scale < math.inf:
        parser.error("--scale must be above 0")
    if not (python := shutil.which(arguments.python)):
        parser.error(f"there is no program {arguments.python}")
    arguments.python = os.path.abspath(python)
    return arguments


def measure(
    name: str, peers: list[Peer], programs: Path, arguments: argparse.Namespace
) -> report.Row:
    with tempfile.TemporaryDirectory(prefix="gradport-bench-") as scratch:
        folder = Path(scratch)
        job = write_job(name, arguments.scale, arguments.seconds, folder)
        results = run_gradport(programs, arguments.device, job, folder / "cache", arguments.cpp)
        read = plain_read(programs, arguments.device, job["data_bytes"])
        results |= {peer.name: peer.run(job) for peer in peers}
    return report.summarise(job["data_bytes"], read, results)


def main() -> int:
    arguments = parse_arguments()
    device = plain_read(PROGRAMS, arguments.device, 1)
    if "error" in device:
        sys.exit(device["error"])
    del device["ms"]
    print(f"gradport: {device['name']}, driver {device['driver']}, scale {arguments.scale:g}")

    rows: dict[str, report.Row] = {}
    about: dict[str, Any] = {}
    record = {"device": device, "scale": arguments.scale, "peers": about, "workloads": rows}
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        on_gpu = device["gpu"] and not arguments.peers_on_cpu
        peers = [Peer(name, arguments.python, on_gpu) for name in arguments.peers]
        for peer in peers:  # They load together, and all have finished before anything is timed.
            stack.callback(peer.close)
            about[peer.name] = peer.answer()
            print(f"{peer.name}: {', '.join(about[peer.name].values())}")
        peers = [peer for peer in peers if "version" in about[peer.name]]

        names = [peer.name for peer in peers]
        print(report.heading(names), flush=True)
        for name in arguments.workloads:
            rows[name] = measure(name, peers, PROGRAMS, arguments)
            print(report.describe(name, rows[name], names), flush=True)
            arguments.json.write_text(json.dumps(record, indent=1))  # A run cut short keeps these.

    print(report.overall(rows))
    broken = any("error" in peer for peer in about.values())
    return int(broken or any(row["failures"] for row in rows.values()))
