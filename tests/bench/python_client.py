"""What the Python client adds to bare gRPC calls that carry the same bytes to the same server.

PYTHONPATH=client/python PATH=build/bin:$PATH .venv/bin/python tests/bench/python_client.py
"""

import queue
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import grpc
import numpy as np

import gradport
from gradport.arrays import to_chunks
from gradport.evaluation import fill_request
from gradport.v1 import service_pb2

SERVICE = "/gradport.v1.Gradport/"


def medians(calls: list[Callable[[], object]], rounds: int) -> list[float]:
    """Seconds for each call. They take turns, so that other load falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, seen in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            seen.append(time.perf_counter() - start)
    return [statistics.median(seen) for seen in times]


def time_gradients(gp: gradport.Connection, channel: Any) -> None:
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    replies = channel.stream_stream(SERVICE + "EvaluateStream")(iter(requests.get, None))

    def bare(request: bytes) -> None:
        requests.put(request)
        next(replies)

    model = gp.compile("param a, b[63], c[64]; target += -a * a - b @ b - c @ c")
    named = {"a": 1.0, "b": np.ones(63), "c": np.ones(64)}
    for form, point in (("flat", np.ones(model.ndim)), ("three names", named)):
        request = service_pb2.EvaluateRequest(model=model.handle, gradient=True)
        serialized = fill_request(request, point, {}).SerializeToString()  # type: ignore[arg-type]
        calls = [partial(bare, serialized), partial(model.value_and_grad, point)]
        base, ours = medians(list(calls), 3000)
        print(f"{form}: bare {base * 1e6:.0f} us, and the client adds {(ours - base) * 1e6:.0f} us")
    requests.put(None)


def time_upload(gp: gradport.Connection, channel: Any) -> None:
    array = np.arange(2.0**25)
    chunks = [chunk for chunk, _ in to_chunks(array)]
    upload = channel.stream_unary(SERVICE + "Upload")
    seconds = medians([lambda: upload(iter(chunks)), lambda: gp.upload(array)], 5)
    base, ours = (array.nbytes / time / 1e6 for time in seconds)
    print(f"upload: bare {base:.0f} MB/s, the client {ours:.0f} MB/s")


if __name__ == "__main__":
    with gradport.connect(progress=None) as gp, grpc.insecure_channel(gp.address) as channel:
        time_gradients(gp, channel)
        time_upload(gp, channel)
