"""A server with a state folder, which tests stop and start, and a model for its jobs."""

import os
import signal
import subprocess
import time

import numpy as np

import gradport

TEXT = "data x, w; param mu, s <lower=0>; target += w * normal_lpdf(x, mu, s)"
X = np.random.default_rng(0).normal(3, 2, 2003)
# With a million values of `x`, one point would take hours.
ENDLESS = "data x; param a; target += sin(a * x[:, None] + x)"
DATA = {"x": X, "w": np.ones(len(X))}


def points(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 2))


def await_progress(job, beyond=0):
    while (status := job.status())["finished_items"] <= beyond:
        assert status["state"] in ("queued", "running"), status
        time.sleep(0.002)
    return status["finished_items"]


def bits(job):
    return {name: array.tobytes() for name, array in job.wait().items()}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def zero_a_block(file, at=None):
    """By default, the one in the middle."""
    size = file.stat().st_size
    start = size // 2 // 4096 * 4096 if at is None else at
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(bytes(min(4096, size - start)))


def cut_short(file):
    os.truncate(file, file.stat().st_size // 3)


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[-3] ^= 1
    file.write_bytes(content)


DAMAGES = [zero_a_block, cut_short, flip_a_bit, os.remove]


class Keeper:
    def __init__(self, folder):
        self.state = folder / "state"
        self.jobs_folder = self.state / "gradport-jobs"
        self.address = f"unix:{folder}/socket"
        self.command = ["gradport-server", "--exit-on-stdin-close", "--state-dir", self.state]

    def start(self, *flags, log=None):
        command = [*self.command, "--listen", self.address, *flags]
        command += ["--log-level", "warn" if log else "off"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        self.process = subprocess.Popen(command, **pipes)
        assert self.process.stdout.readline().startswith(b"listening")

    def start_and_read_log(self):
        with open(self.state.with_name("log"), "w") as log:
            self.start(log=log)
        return self.state.with_name("log").read_text()

    def stop(self, how=signal.SIGKILL):
        with self.process:
            self.process.send_signal(how)

    def restart(self, *flags, how=signal.SIGKILL):
        self.stop(how)
        self.start(*flags)

    def files(self, kind):
        return sorted((self.jobs_folder / kind).iterdir())

    def __enter__(self):
        self.start()
        self.gp = gradport.connect(self.address)
        self.model = self.gp.compile(TEXT, DATA)
        return self

    def __exit__(self, *_):
        self.gp.close()
        self.stop()
