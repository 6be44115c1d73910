"""Servers that a test starts on loopback, and ends."""

import contextlib
import socket
import subprocess
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(*command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def await_output(expected, *command, **options):
    for _ in range(600):
        result = subprocess.run(command, capture_output=True, text=True, **options)
        if expected in result.stdout:
            return
        time.sleep(0.2)
    raise TimeoutError(f"{command}: {result.stdout}{result.stderr}")
