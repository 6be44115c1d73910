"""Measures the service apart from its kernels: uploads,
round trips, merging, compiles and jobs."""

import argparse
import contextlib
import json
import math
import os
import queue
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
import numpy as np

import gradport
from bench import PROGRAMS
from gradport.v1 import service_pb2

Figures = dict[str, Any]

REGRESSION = "data X, y; param a, b[cols(X)]; b ~ normal(0, 1); y ~ bernoulli_logit(a + X @ b)"


@contextlib.contextmanager
def serving(*command: str | Path) -> Iterator[tuple[str, int]]:
    """The address and process ID of a server, which ends with its input."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        address = process.stdout.readline().removeprefix("listening on ").strip()
        if not address:
            sys.exit(f"{command[0]} did not start")
        yield address, process.pid


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def from_cpp(command: list[str | Path], server_pid: int) -> Figures:
    """The driver's figures. Its first line ends the upload, and the watch on memory with it."""
    samples = [resident_bytes(server_pid)]
    uploaded = threading.Event()

    def watch() -> None:
        while not uploaded.wait(0.01):
            samples.append(resident_bytes(server_pid))

    figures: Figures = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        assert driver.stdout
        threading.Thread(target=watch, daemon=True).start()
        for line in driver.stdout:
            uploaded.set()
            figures |= json.loads(line)
    if driver.returncode != 0:
        sys.exit(f"{command[0]} ended with {driver.returncode}")
    figures["upload"]["host_growth_bytes"] = max(samples) - samples[0]
    return figures


def regression_data(rows: int, columns: int) -> dict[str, Any]:
    random = np.random.default_rng(rows)
    return {"X": random.normal(size=(rows, columns)), "y": random.integers(0, 2, rows)}


def first_gradient(gp: gradport.Connection, rows: int) -> Figures:
    """From arrays in this process to a gradient, and the programs that were built on the way."""
    data = regression_data(rows, 20)
    before = gp.info()["usage"]["programs_built"]
    start = time.perf_counter()
    with gp.compile(REGRESSION, data) as model:
        model.value_and_grad(np.zeros(model.ndim))
        seconds = time.perf_counter() - start
    return {"rows": rows, "s": seconds, "programs": gp.info()["usage"]["programs_built"] - before}


@contextlib.contextmanager
def bare_stream(address: str, request: bytes) -> Iterator[Callable[[], object]]:
    """A call that sends ready-made bytes, and does not parse those that come back."""
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        method: Any = channel.stream_stream("/gradport.v1.Gradport/EvaluateStream")
        replies = method(iter(requests.get, None))

        def call() -> object:
            requests.put(request)
            return next(replies)

        yield call
        requests.put(None)


def python_overhead(gp: gradport.Connection, bare: str, seconds: float) -> Figures:
    """Median microseconds. The calls take turns, so that a drift in speed meets them all."""
    model = gp.compile(REGRESSION, regression_data(1000, 20))
    point = np.zeros(model.ndim)
    message = service_pb2.EvaluateRequest(model=model.handle, gradient=True)
    message.flat.shape.append(point.size)
    message.flat.data = point.tobytes()
    request = message.SerializeToString()
    with bare_stream(gp.address, request) as raw, bare_stream(bare, request) as echo:
        calls = {"client_us": lambda: model.value_and_grad(point), "raw_us": raw, "echo_us": echo}
        times: dict[str, list[float]] = {name: [] for name in calls}
        model.value_and_grad(point)
        end = time.perf_counter() + 3 * seconds
        while not times["echo_us"] or time.perf_counter() < end:
            for name, call in calls.items():
                for _ in range(50):
                    start = time.perf_counter()
                    call()
                    times[name].append(time.perf_counter() - start)
    return {name: 1e6 * statistics.median(each) for name, each in times.items()}


def job_rate(gp: gradport.Connection, rows: int) -> Figures:
    """Points a second: from a job's submit to its results, and in batched calls of its width."""
    model = gp.compile(REGRESSION, regression_data(rows, 20))
    points = np.random.default_rng(0).normal(0, 0.1, (100_000, model.ndim))
    trial = model.submit_points(points)
    width = trial.status()["chunk_size"]
    trial.delete()
    batches = [points[k : k + width] for k in range(0, len(points) - width + 1, width)]
    model.value_and_grad_batch(batches[0])

    def seconds(action: Callable[[], object]) -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    def calls() -> object:
        return [model.value_and_grad_batch(batch) for batch in batches]

    turns = [
        (seconds(calls), seconds(lambda: model.submit_points(points).wait())) for _ in range(3)
    ]
    called, queued = np.median(turns, axis=0)
    return {
        "rows": rows,
        "width": width,
        "batched": width * len(batches) / called,
        "job": len(points) / queued,
    }


def measure(programs: Path, device: str, scale: float, seconds: float, state: str) -> Figures:
    server: list[str | Path] = [programs / "gradport-server", "--listen", "127.0.0.1:0"]
    server += ["--exit-on-stdin-close", "--log-level", "warn", "--state-dir", state]
    server += ["--shared-memory", "off"]  # As for a client on another machine.
    server += ["--device", device] if device else []
    driver = programs / "bench_service"
    figures: Figures = {}
    with serving(*server) as (address, _), gradport.connect(address) as gp:
        figures["device"] = gp.info()["device"]
        figures["cold"] = first_gradient(gp, 100_000)
        figures["new_rows"] = [first_gradient(gp, rows) for rows in (100_001, 77_773, 1_000_003)]
    with (
        serving(*server) as (address, pid),
        serving(driver) as (bare, _),
        gradport.connect(address) as gp,
    ):
        figures["restarted"] = first_gradient(gp, 100_000)
        rows = math.ceil(4_000_000 * scale)
        figures |= from_cpp([driver, address, bare, str(rows), str(seconds)], pid)
        figures["python"] = python_overhead(gp, bare, seconds)
        figures["job"] = job_rate(gp, math.ceil(1_000_000 * scale))
    return figures


def describe(figures: Figures) -> Iterator[str]:
    device, upload, merging, python = (
        figures[key] for key in ("device", "upload", "merging", "python")
    )
    yield f"{device['name']}, driver {device['driver']}"
    yield (
        f"first gradient: {figures['cold']['s']:.2f} s with cold caches "
        f"({figures['cold']['programs']} programs), "
        f"{figures['restarted']['s']:.2f} s after a restart"
    )
    for run in figures["new_rows"]:
        yield f"the same model on {run['rows']:,} rows: {run['programs']} new programs"
    gigabytes = upload["bytes"] / 1e9
    yield (
        f"upload of {gigabytes:.2f} GB: {gigabytes / upload['s']:.2f} GB/s, "
        f"{upload['bare_s'] / upload['s']:.0%} of a bare stream's "
        f"{gigabytes / upload['bare_s']:.2f}; the server's host memory grew by "
        f"{upload['host_growth_bytes'] / 1e6:.0f} MB"
        f"{'' if device['gpu'] else ', the array included'}"
    )
    for trip in figures["round_trips"]:
        yield (
            f"C++ call with {trip['bytes']:,} bytes each way: {trip['us']:.0f} us; "
            f"a bare echo {trip['bare_us']:.0f} us"
        )
    yield (
        f"Python call: {python['client_us']:.0f} us, {python['client_us'] - python['raw_us']:.0f} "
        f"more than its bytes on a bare stream to the same server; "
        f"an echo {python['echo_us']:.0f} us"
    )
    job = figures["job"]
    yield (
        f"a job of 100,000 points over {job['rows']:,} rows: {job['job']:.0f} a second, "
        f"{job['job'] / job['batched']:.0%} of batched calls of {job['width']}"
    )
    one = merging["one"]["per_second"]
    yield (
        f"logistic: one client {one:.0f} gradients/s; eight get "
        f"{merging['apart']['per_second'] / one:.2f} times that apart, and "
        f"{merging['merged']['per_second'] / one:.2f} times merged "
        f"(mean batch {merging['merged']['mean_batch']:.1f})"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench service", description=__doc__)
    add = parser.add_argument
    add("--device", default="", help="gpu, cpu or an index (default: a GPU if there is one)")
    add("--scale", type=float, default=1.0, help="multiplies the 2 GB of data (default 1)")
    add("--seconds", type=float, default=1.0, help="how long to time each for (default 1)")
    add("--json", type=Path, default="build/service.json", help="results (default %(default)s)")
    arguments = parser.parse_args()
    if not 0 < arguments.scale < math.inf:
        parser.error("--scale must be above 0")

    with tempfile.TemporaryDirectory(prefix="gradport-bench-") as state:
        figures = measure(PROGRAMS, arguments.device, arguments.scale, arguments.seconds, state)
    print("\n".join(describe(figures)))
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    arguments.json.write_text(json.dumps(figures, indent=1))
    return 0
