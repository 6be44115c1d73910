"""Calls through shared memory, from clients that behave and from some that do not."""

import contextlib
import mmap
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradport
from gradport import _local_channel
from gradport.v1 import array_pb2, local_pb2, service_pb2
from operations.lab import TOKENS, eventually, refused

SIZE = 3000
SQUARES = f"param b[{SIZE}]; target += b * b"
POINT = np.arange(float(SIZE))


class RawChannel:
    """Follows local.proto, and nothing of the Python client."""

    def __init__(self, lab, purpose=0, tenant="ann"):
        self.wire = lab.wire(tenant)
        request = local_pb2.OpenRequest(purpose=purpose).SerializeToString()
        start = self.wire.channel.unary_stream("/gradport.v1.Local/Open")
        self.events = start(request, metadata=self.wire.metadata)
        self.offer = local_pb2.LocalEvent.FromString(next(self.events)).offer
        self.cleanup = lab.cleanup

    def connect(self, secret):
        self.socket = self.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.connect(f"\0gradport-{self.offer.socket}")
        self.socket.sendall(secret.encode())
        return socket.recv_fds(self.socket, 1, 1)[1]

    def join(self):
        (self.file,) = self.connect(self.offer.secret)
        self.cleanup.callback(os.close, self.file)
        self.memory = mmap.mmap(self.file, self.offer.memory_bytes)
        return self

    def send(self, message, reach):
        text = message.SerializeToString()
        self.socket.sendall(struct.pack("<qq", len(text), reach) + text)

    def receive(self):
        size, _ = struct.unpack("<qq", self.socket.recv(16, socket.MSG_WAITALL))
        return service_pb2.EvaluateResponse.FromString(self.socket.recv(size, socket.MSG_WAITALL))

    def request(self, start=0, size=POINT.nbytes):
        model = self.wire("Compile", text=SQUARES).handle
        flat = array_pb2.Array(shape=[SIZE], shared={"start": start, "size": size})
        return service_pb2.EvaluateRequest(model=model, flat=flat, gradient=True)


def local_channels_of(lab):
    return Path(f"/proc/{lab.process.pid}/maps").read_text().count("gradport-local")


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def check_squares(gp):
    value, gradient = gp.compile(SQUARES).value_and_grad(POINT)
    assert value == POINT @ POINT
    assert_array_equal(gradient, 2 * POINT)


@pytest.mark.parametrize("way", ["on", "off", "elsewhere"])
def test_every_way_gives_the_same_answers(lab, monkeypatch, way):
    lab.start("--shared-memory", "off" if way == "off" else "on")
    if way == "elsewhere":  # To a client on another machine, nothing listens at the offer's name.
        join = _local_channel.LocalChannel.__init__
        monkeypatch.setattr(
            _local_channel.LocalChannel,
            "__init__",
            lambda local, events, offer: join(
                local, events, type(offer)(socket=offer.socket[::-1])
            ),
        )
    gp = lab.connect("ann")
    check_squares(gp)
    assert local_channels_of(lab) == (way == "on")

    wide = np.asfortranarray(np.arange(2 * SIZE, dtype=np.int16).reshape(2, SIZE))
    point = {"a": POINT[::-1], "b": POINT, "w": wide, "m": np.tile([True, False, False], 2 * SIZE)}
    model = gp.compile(f"input w, m; param a[{SIZE}], b[{SIZE}]; target += w * a * b + sum(m)")
    first = model.value_and_grad(point)[1]
    model.value_and_grad(point | {"a": POINT})
    assert_array_equal(first["a"], wide.sum(axis=0) * POINT)
    assert_array_equal(first["b"], wide.sum(axis=0) * POINT[::-1])

    large = np.random.default_rng(0).normal(size=(700_001, 3))
    held = gp.upload(large)
    assert held.handle == lab.wire("ann").upload(large).handle
    assert_array_equal(held.numpy(), large)


@pytest.mark.slow
def test_arrays_beyond_the_memory_go_through_the_socket(lab):
    lab.start()
    large = np.arange(5e6)
    assert_array_equal(lab.connect("ann").evaluate("x + 1", {"x": large}).value, large + 1)


def test_the_gate_and_the_limits_apply(lab):
    lab.start("--max-streams", "1", "--max-message-bytes", "30000")
    with refused("UNAUTHENTICATED", "token"):
        RawChannel(lab, tenant=None)
    local = RawChannel(lab, tenant="bob").join()
    with refused("RESOURCE_EXHAUSTED", "open calls"):
        RawChannel(lab, tenant="bob")
    local.send(service_pb2.EvaluateRequest(), 40_000)
    with refused("RESOURCE_EXHAUSTED", "bytes in the request"):
        next(local.events)

    model = lab.wire("ann")("Compile", text=SQUARES).handle
    local = RawChannel(lab, tenant="cy").join()
    local.send(service_pb2.EvaluateRequest(model=model), 0)
    with refused("NOT_FOUND", model):
        next(local.events)


def test_only_the_caller_gets_the_memory(lab):
    lab.start()
    local = RawChannel(lab)
    assert local.connect("0" * len(local.offer.secret)) == []
    assert len(local.join().memory) == local.offer.memory_bytes


def test_frames_that_lie_end_only_their_channel(lab):
    lab.start()
    for start, size in [(-8, POINT.nbytes), (8, POINT.nbytes), (2**63 - 8, 2**62), (0, -1), (0, 8)]:
        local = RawChannel(lab).join()
        local.send(local.request(start, size), POINT.nbytes)
        with refused("INVALID_ARGUMENT", "bytes"):
            next(local.events)
    for frame, code in [
        (struct.pack("<qq", -1, 0), "INVALID_ARGUMENT"),
        (struct.pack("<qq", 0, 2**40), "INVALID_ARGUMENT"),
        (struct.pack("<qq", 2, 0) + b"\xff\xff", "INVALID_ARGUMENT"),
        (struct.pack("<qq", 2**40, 0), "RESOURCE_EXHAUSTED"),
    ]:
        local = RawChannel(lab).join()
        local.socket.sendall(frame)
        with refused(code):
            next(local.events)
    with refused("INVALID_ARGUMENT", "only a local channel"):
        local.wire.method("Evaluate")(local.request())

    local = RawChannel(lab, local_pb2.OpenRequest.PURPOSE_UPLOAD).join()
    local.send(service_pb2.ArrayChunk(header={"shape": [9]}, shared={"start": 8, "size": 72}), 72)
    with refused("INVALID_ARGUMENT", "local channel's memory"):
        next(local.events)
    check_squares(lab.connect("bob"))


def test_a_client_that_scribbles_or_truncates_spoils_only_its_own_numbers(lab):
    lab.start()
    local = RawChannel(lab).join()
    with pytest.raises(PermissionError):
        os.ftruncate(local.file, 0)
    request, done = local.request(), threading.Event()

    def scribble():
        while not done.is_set():
            local.memory[: POINT.nbytes] = os.urandom(POINT.nbytes)
            local.memory.madvise(mmap.MADV_REMOVE)

    scribbler = threading.Thread(target=scribble)
    scribbler.start()
    try:
        for _ in range(30):
            local.send(request, POINT.nbytes)
            assert local.receive().flat_gradient.shared.size == POINT.nbytes
    finally:
        done.set()
        scribbler.join()
    local.memory[: POINT.nbytes] = POINT.tobytes()
    local.send(request, POINT.nbytes)
    assert gradport._arrays.decode(local.receive().value) == POINT @ POINT


def test_an_idle_local_channel_takes_no_time_and_a_killed_client_leaves_nothing(lab):
    lab.start()
    script = (
        "import gradport, numpy, sys\n"
        f"model = gradport.connect(sys.argv[1], token=sys.argv[2]).compile({SQUARES!r})\n"
        f"print(model.value(numpy.ones({SIZE})), flush=True)\n"
        "sys.stdin.read()"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, lab.address, TOKENS["ann"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as client:
        assert float(client.stdout.readline()) == SIZE
        assert local_channels_of(lab) == 1

        def is_idle():
            before = cpu_seconds(client.pid) + cpu_seconds(lab.process.pid)
            time.sleep(0.5)
            return cpu_seconds(client.pid) + cpu_seconds(lab.process.pid) - before < 0.03

        eventually(is_idle)
        client.send_signal(signal.SIGKILL)
    eventually(lambda: local_channels_of(lab) == 0)


def test_an_upload_that_is_cut_short_stores_nothing(lab):
    lab.start()
    gp = lab.connect("ann")

    def interrupt(name, sent, total):
        raise ConnectionError("from the caller")

    gp._channel.progress = interrupt
    with pytest.raises(ConnectionError, match="from the caller"):
        gp.upload(np.ones(2_000_000))
    eventually(lambda: local_channels_of(lab) == 0)
    assert gp.info()["usage"]["arrays"] == 0


def test_a_server_that_stops_ends_its_local_channels(lab):
    lab.start()
    local = RawChannel(lab).join()
    lab.stop()
    assert local.socket.recv(1) == b""
    with contextlib.suppress(grpc.RpcError):
        next(local.events)
    assert local.events.code().name in ("CANCELLED", "UNAVAILABLE")
