"""The processes that are timed. Each gives a result: its times and numbers, or why it has none."""

import json
import os
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import gradport
from bench.timing import MIN_CALLS, time_calls
from bench.workloads import Job, read_arrays

Result = dict[str, Any]


def plain_read(programs: Path, device: str, size: int) -> Result:
    """The device's name, driver and kind, and the milliseconds that it takes to read `size`."""
    return _run([programs / "bench_read", str(size), device])


def run_gradport(
    programs: Path, device: str, job: Job, cache: Path, cpp: bool = True
) -> dict[str, Result]:
    """The Python client's result as "gradport", and the C++ client's as "C++" if it can run.

    They share a new server with empty driver caches, so the peak and the first call are this job's,
    and nothing is compiled twice.
    """
    environment = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "GRADPORT_SERVER": "",
        "CUDA_CACHE_PATH": str(cache),
        "POCL_CACHE_DIR": str(cache),
    }
    try:
        with (
            mock.patch.dict(os.environ, environment),
            gradport.connect(device=device or None, progress=None) as gp,
        ):
            results = {"gradport": _run_python_client(gp, job)}
            if cpp and not any("sparse" in file for file in job["data"].values()):
                results["C++"] = _run([programs / "bench_driver", gp.address], json.dumps(job))
            return results
    except (gradport.InvalidArgument, gradport.ResourceExhausted) as error:
        return {"gradport": {"refused": str(error)}}
    except gradport.Error as error:
        return {"gradport": {"error": str(error)}}


def _run_python_client(gp: gradport.Connection, job: Job) -> Result:
    data, point = read_arrays(job["data"]), read_arrays(job["parameters"])
    start = time.perf_counter()
    with gp.compile(job["text"], data) as model:
        result: Result = {"bind_s": time.perf_counter() - start, "device": model.device}
        call = model.value_and_grad_batch if job["batched"] else model.value_and_grad
        result |= time_calls(partial(call, point), job["seconds"])
        usage = gp.info()["usage"]
        result["peak_bytes"] = usage["peak_device_bytes"]
        result["resident_bytes"] = usage["device_bytes"]

        # In calls of their own, since reading the device's clock takes time.
        timed = partial(model.evaluate, gradient=True, batched=job["batched"], time_kernels=True)
        kernel_seconds = [timed(point).kernel_seconds for _ in range(MIN_CALLS)]
        return result | {"kernel_ms": 1e3 * statistics.median_high(kernel_seconds)}


def _run(command: list[str | Path], text: str = "") -> Result:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        return {"error": f"{command[0]} ended with {done.returncode}: {done.stderr.strip()}"}
    return dict(json.loads(done.stdout))


class Peer:
    """One process for all workloads, since loading JAX or PyTorch takes seconds."""

    def __init__(self, name: str, python: str, gpu: bool) -> None:
        self.name = name
        self._process = subprocess.Popen(
            [python, "-m", "bench.peer", name, "gpu" if gpu else "cpu"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parent.parent,
        )

    def answer(self) -> Result:
        """The first tells the peer's version and device, or that it is missing."""
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            return {"error": f"its process ended with {self._process.wait()}"}
        return dict(json.loads(line))

    def run(self, job: Job) -> Result:
        if self._process.poll() is None:
            print(json.dumps(job), file=self._process.stdin, flush=True)
        return self.answer()

    def close(self) -> None:
        self._process.communicate()
