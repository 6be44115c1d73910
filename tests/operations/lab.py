"""A server that several tenants share, with its log, its metrics and faults to order."""

import contextlib
import json
import os
import signal
import subprocess
import time
import urllib.request

import grpc
import numpy as np
import pytest

import gradport
from server.wire import Wire, inline, named, read, request_type

TOKENS = {name: f"secret-of-{name}-0123456789" for name in ("ann", "bob", "cy", "di")}
TEXT = "data x; param b; target += (x - b)**2"
X = np.arange(1000.0)
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextlib.contextmanager
def refused(code, phrase=""):
    with pytest.raises(grpc.RpcError) as error:
        yield
    assert error.value.code().name == code, error.value.details()
    assert phrase in error.value.details()


def compile_model(wire, x=X):
    return wire("Compile", text=TEXT, data=named(x=x)).handle


def call(model, b=2.0):
    return {"model": model, "flat": inline([b]), "gradient": True}


def begin(wire, model, **options):
    return wire.method("Evaluate").future(request_type("Evaluate")(**call(model)), **options)


def check(reply, b=2.0, x=X):
    """Whole numbers make the sums exact."""
    assert read(reply.value) == np.sum((x - b) ** 2)
    assert read(reply.flat_gradient) == [np.sum(2 * (b - x))]


def complaint(*flags, status=None):
    """What a server says when it will not start."""
    command = ["gradport-server", "--exit-on-stdin-close", "--listen", "127.0.0.1:0", *flags]
    result = subprocess.run(command, input="", capture_output=True, text=True)
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert status in (None, result.returncode)
    return result.stderr


class Lab:
    def __init__(self, folder, programs):
        self.folder = folder
        self.token_file = folder / "tokens"
        self.token_file.write_text("".join(f"{name} {token}\n" for name, token in TOKENS.items()))
        self.faults = {
            "LD_PRELOAD": f"{programs}/libfaulty_opencl.so:{programs}/libfaulty_disk.so",
            "FAULT_FILE": folder / "fault",
        }
        self.cleanup = contextlib.ExitStack()

    def start(self, *flags, tokens=True, faulty=False):
        command = ["gradport-server", "--exit-on-stdin-close", "--listen", "127.0.0.1:0"]
        command += ["--health-listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", *flags]
        command += ["--token-file", self.token_file] if tokens else []
        with open(self.folder / "log", "w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            environment = os.environ | (self.faults if faulty else {})
            self.process = subprocess.Popen(command, text=True, env=environment, **pipes)
        self.cleanup.enter_context(self.process)
        self.cleanup.callback(self.fault, "")
        self.address = self.process.stdout.readline().removeprefix("listening on ").strip()
        assert self.address, self.log()
        self.metrics_address = self.events("serving metrics")[0]["address"]
        self.health_address = self.events("serving health")[0]["address"]

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def reload(self):
        def outcomes():
            return self.events("reloaded", "cannot reload")

        before = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: outcomes()[before:])[0]

    def fault(self, name):
        self.faults["FAULT_FILE"].write_text(name)

    def wire(self, tenant=None):
        wire = Wire(self.address, TOKENS.get(tenant))
        self.cleanup.enter_context(wire.channel)
        return wire

    def connect(self, tenant):
        connection = gradport.connect(self.address, token=TOKENS[tenant], reconnect_seconds=0.1)
        return self.cleanup.enter_context(connection)

    def log(self):
        return (self.folder / "log").read_text()

    def events(self, *names):
        lines = self.log().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry for entry in entries if entry["event"] in names]

    def metric(self, name, **labels):
        """The sum over the series that have these labels."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.metrics_address}/metrics") as page:
            lines = page.read().decode().splitlines()
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(
            float(line.split()[-1])
            for line in lines
            if line.startswith((name + "{", name + " ")) and all(part in line for part in wanted)
        )
