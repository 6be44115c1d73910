"""Times a logistic model on several MPI ranks, beside one device with one rank's rows."""

import argparse
import contextlib
import json
import os
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import gradport
from bench.mpi import Group, group_of

TEXT = "data X, y; param a, b[shape(X)[1]]; b ~ normal(0, 1); y ~ bernoulli_logit(a + X @ b)"
COLUMNS = 32
ROUNDS = 9


def table(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    return {"X": random.random((rows, COLUMNS)) - 0.5, "y": random.random(rows) < 0.5}


@contextlib.contextmanager
def serving(
    ranks: int, device: str, first_core: int | None
) -> Iterator[tuple[Group, gradport.Connection]]:
    """With `first_core`, each rank has one core, and a CPU device one thread."""
    cores = sorted(os.sched_getaffinity(0))
    pinned = {
        rank: ["env", "POCL_MAX_PTHREAD_COUNT=1", "taskset", "-c", str(core)]
        for rank, core in enumerate(cores[first_core:] if first_core is not None else [])
    }
    with (
        group_of(ranks, "--device", device, before=pinned) as group,
        gradport.connect(group.address, progress=None) as gp,
    ):
        yield group, gp


def interleaved_us(models: list[gradport.Model], seconds: float) -> list[float]:
    """Each model's median call. They take turns, so that the machine's moods reach all alike."""
    point = np.full(COLUMNS + 1, 0.1)
    times: list[list[float]] = [[] for _ in models]
    for _ in range(ROUNDS):
        for model, own in zip(models, times, strict=True):
            time.sleep(0.02)  # The other servers stop polling.
            model.value_and_grad(point)
            stop = time.perf_counter() + seconds / ROUNDS
            while (start := time.perf_counter()) < stop:
                model.value_and_grad(point)
                own.append(time.perf_counter() - start)
    return [1e6 * statistics.median(own) for own in times]


def measure(ranks: int, rows: int, device: str, pinned: bool, seconds: float) -> dict[str, Any]:
    data = table(rows)
    share = {name: array[: -(-rows // ranks)] for name, array in data.items()}
    first_core = 0 if pinned else None
    with (
        serving(ranks, device, first_core) as (group, gp),
        serving(1, device, first_core) as (_, one),
    ):
        start = time.perf_counter()
        sharded = gp.compile(TEXT, data, shard=["X", "y"])
        upload_seconds = time.perf_counter() - start
        models = [sharded, one.compile(TEXT, data), one.compile(TEXT, share)]
        point = np.full(COLUMNS + 1, 0.1)
        found, expected = (model.value_and_grad(point)[1] for model in models[:2])
        call, whole, alone = interleaved_us(models, seconds)
        kernels = [sharded.evaluate(point, gradient=True, time_kernels=True) for _ in range(9)]
        members = gp.info()["ranks"]

        time.sleep(2)
        before = group.cpu_seconds()
        time.sleep(5 * seconds)
        idle = max(b - a for a, b in zip(before, group.cpu_seconds(), strict=True)) / (5 * seconds)
    supplied = sum(array.nbytes for array in data.values())
    return {
        "device": members[0]["device"],
        "ranks": ranks,
        "rows": rows,
        "call, us": call,
        "its kernels, us": 1e6 * statistics.median(k.kernel_seconds or 0 for k in kernels),
        "one device with all rows, us": whole,
        "one device with one shard, us": alone,
        "speed-up": whole / call,
        "cost over one shard, us": call - alone,
        "upload and compile, GB/s": supplied / 1e9 / upload_seconds,
        "peak memory over the share": max(m["peak_device_bytes"] for m in members)
        * ranks
        / supplied,
        "idle share of a core": idle,
        "difference": float(np.max(np.abs(found - expected)) / np.max(np.abs(expected))),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench ranks", description=__doc__)
    add = parser.add_argument
    add("--ranks", type=int, nargs="+", default=[2], help="how many, in turn (default 2)")
    add("--rows", type=float, nargs="+", default=[2e6], help="in all, in turn (default 2e6)")
    add("--device", default="", help="gpu, cpu or an index (default: a GPU if there is one)")
    add("--pinned", action="store_true", help="give each rank one core")
    add("--seconds", type=float, default=1.0, help="how long to time each for (default 1)")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        for ranks in arguments.ranks:
            found = measure(ranks, int(rows), arguments.device, arguments.pinned, arguments.seconds)
            rounded = {
                k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in found.items()
            }
            print(json.dumps(rounded), flush=True)
            if found["difference"] > 1e-10:
                sys.exit("the ranks' gradient is not that of one device")
    return 0
