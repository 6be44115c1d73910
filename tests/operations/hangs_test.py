"""Nobody waits for ever, and nobody who may rightly wait is dropped."""

import queue
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradport
from operations.lab import TEXT, X, call, check, compile_model, eventually, refused
from server.wire import request_type

REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


def test_a_call_that_waits_to_merge_can_be_cancelled(lab):
    lab.start(faulty=True)
    ann = lab.wire("ann")
    model = compile_model(ann)
    check(ann("Evaluate", **call(model)))
    lab.fault("hold")

    calls = []
    for b in range(4):
        request = request_type("Evaluate")(**call(model, float(b)), merge=True)
        calls.append(ann.method("Evaluate").future(request))
        eventually(lambda: lab.metric("gradport_calls_in_progress") == len(calls))
    calls[1].cancel()
    eventually(lambda: lab.metric("gradport_calls_in_progress") == 3)
    lab.fault("")
    for b in 0, 2, 3:
        check(calls[b].result(), b)


def test_streams_of_reflection_are_bounded(lab):
    lab.start()
    anyone = lab.wire()

    def reflect():
        requests = queue.SimpleQueue()
        lab.cleanup.callback(requests.put, None)
        requests.put(b"\x3a\x00")  # list_services
        return anyone.channel.stream_stream(REFLECTION)(iter(requests.get, None))

    streams = [reflect() for _ in range(64)]
    assert all(b"gradport.v1.Gradport" in next(stream) for stream in streams)
    with refused("RESOURCE_EXHAUSTED", "reflection"):
        next(reflect())
    assert lab.wire("ann")("GetInfo").device.name

    for stream in streams:
        stream.cancel()
    one_request = anyone.channel.stream_unary(REFLECTION)
    eventually(lambda: not one_request.future(iter([b"\x3a\x00"])).exception())


@pytest.fixture
def held_calls(lab):
    """A call from Python and one from the command, both waiting for a kernel."""
    lab.start(tokens=False, faulty=True)
    model = lab.connect("ann").compile(TEXT, {"x": X})
    lab.fault("hold")
    command = ["gradport", "eval", "-e", "b * b", "--inputs", "b=3", "--server", lab.address]
    with ThreadPoolExecutor(2) as pool:
        try:
            python = pool.submit(model.value, [2.0])
            cpp = pool.submit(subprocess.run, command, capture_output=True, text=True)
            eventually(lambda: lab.metric("gradport_calls_in_progress") == 2)
            yield python, cpp
        finally:
            lab.process.kill()


@pytest.mark.slow
def test_clients_give_up_on_a_server_that_has_stopped_answering(lab, held_calls):
    python, cpp = held_calls
    lab.process.send_signal(signal.SIGSTOP)
    assert isinstance(python.exception(120), gradport.Unavailable)
    assert "no answer from the gradport server" in cpp.result(120).stderr


@pytest.mark.slow
def test_a_long_call_outlasts_many_pings(lab, held_calls):
    python, cpp = held_calls
    time.sleep(50)  # A server that minded the pings would hang up at the fourth.
    assert not lab.events("call")  # It logs those that fail.
    lab.fault("")
    assert python.result() == np.sum((X - 2) ** 2)
    assert cpp.result().returncode == 0


def test_a_server_stops_cleanly_after_a_reply_that_filled_its_socket(lab):
    lab.start("--listen", f"unix:{lab.folder}/socket", tokens=False)
    wire, array = lab.wire(), np.random.default_rng(0).random(2_000_000)
    handle = wire.upload(array).handle
    for _ in range(5):  # The socket is not full every time.
        np.testing.assert_array_equal(wire.download(handle), array)
    lab.process.stdin.close()
    assert lab.process.wait() == 0
