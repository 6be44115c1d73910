"""The processes that are timed. Each gives a result: its times and numbers, or why it has none."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from bench.workloads import Job

Result = dict[str, Any]


def plain_read(programs: Path, device: str, size: int) -> Result:
    """The device's name, driver and kind, and the milliseconds that it takes to read `size`."""
    return _run([programs / "bench_read", str(size), device])


def run_gradport(programs: Path, device: str, job: Job, cache: Path) -> Result:
    """On a new server with empty driver caches, so its peak and first call are this job's."""
    command = [str(programs / "gradport-server"), "--listen", "127.0.0.1:0"]
    command += ["--exit-on-stdin-close", "--log-level", "warn"]
    command += ["--device", device] if device else []
    environment = os.environ | {"CUDA_CACHE_PATH": str(cache), "POCL_CACHE_DIR": str(cache)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as server:
        assert server.stdout
        address = server.stdout.readline().removeprefix("listening on ").strip()
        if not address:
            return {"error": "the server did not start"}
        return _run([programs / "bench_driver", address], json.dumps(job))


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
