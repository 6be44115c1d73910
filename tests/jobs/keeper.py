"""A server with a state folder, which tests stop and start, and a model for its jobs."""

import signal
import subprocess
import time

import numpy as np

import gradport

TEXT = "data x, w; param mu, s <lower=0>; target += w * normal_lpdf(x, mu, s)"
X = np.random.default_rng(0).normal(3, 2, 2003)
DATA = {"x": X, "w": np.ones(len(X))}


def points(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 2))


def await_progress(job, beyond=0):
    while (status := job.status())["finished_items"] <= beyond:
        assert status["state"] in ("queued", "running"), status
        time.sleep(0.002)
    return status["finished_items"]


class Keeper:
    def __init__(self, folder):
        self.state = folder / "state"
        self.address = f"unix:{folder}/socket"
        self.command = ["gradport-server", "--exit-on-stdin-close", "--state-dir", self.state]

    def start(self, *flags):
        command = [*self.command, "--listen", self.address, "--log-level", "off", *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout.readline().startswith(b"listening")

    def stop(self, how=signal.SIGKILL):
        with self.process:
            self.process.send_signal(how)

    def restart(self, *flags, how=signal.SIGKILL):
        self.stop(how)
        self.start(*flags)

    def files(self, kind):
        return sorted((self.state / "gradport-jobs" / kind).iterdir())

    def __enter__(self):
        self.start()
        self.gp = gradport.connect(self.address)
        self.model = self.gp.compile(TEXT, DATA)
        return self

    def __exit__(self, *_):
        self.gp.close()
        self.stop()
