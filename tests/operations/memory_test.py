"""Budgets, eviction, and what vanished clients leave behind."""

import queue
import signal
import subprocess
import sys

import grpc
import numpy as np
import pytest

from gradport.v1 import service_pb2
from operations.lab import TEXT, TOKENS, begin, call, check, eventually, refused
from server.wire import named

ROWS = 125_000  # A megabyte.


def megabyte(number):
    return np.full(ROWS, float(number))


def held(wire, handles):
    def known(handle):
        try:
            return wire.download(handle).size == ROWS
        except grpc.RpcError as error:
            assert error.code().name == "NOT_FOUND"
            return False

    return [known(handle) for handle in handles]


def test_what_was_used_lately_is_never_evicted(lab):
    lab.start("--memory=3500kB", "--tenant-memory=2500kB")
    ann, bob = lab.wire("ann"), lab.wire("bob")
    handles = [ann.upload(megabyte(k)).handle for k in range(2)]
    with refused("RESOURCE_EXHAUSTED", "2500000 that the server's --tenant-memory"):
        ann.upload(megabyte(2))
    bob.upload(megabyte(0))
    with refused("RESOURCE_EXHAUSTED", "3500000 that the server's --memory"):
        bob.upload(megabyte(1))
    assert held(ann, handles) == [True, True]


def test_the_largest_tenant_loses_its_oldest_array(lab):
    lab.start("--memory=4500kB", "--evict-after=0")
    ann, bob = lab.wire("ann"), lab.wire("bob")
    his = [bob.upload(megabyte(0)).handle]
    hers = [ann.upload(megabyte(k)).handle for k in range(3)]
    ann.download(hers[0])
    his.append(bob.upload(megabyte(1)).handle)
    assert (held(ann, hers), held(bob, his)) == ([True, False, True], [True, True])
    assert lab.metric("gradport_evictions_total", tenant="ann") == 1


def test_a_running_call_keeps_its_model_and_data(lab):
    lab.start("--tenant-memory=1500kB", "--evict-after=0", faulty=True)
    ann = lab.wire("ann")
    array = ann.upload(megabyte(5)).handle
    model = ann("Compile", text=TEXT, data={"x": {"handle": array}}).handle
    lab.fault("hold")
    running = begin(ann, model)
    eventually(lambda: ann("GetInfo").usage.programs_built)
    with refused("RESOURCE_EXHAUSTED", "--tenant-memory"):
        ann.upload(megabyte(6))
    lab.fault("")
    check(running.result(), x=megabyte(5))
    ann.upload(megabyte(6))
    with refused("NOT_FOUND"):
        ann("Evaluate", **call(model))


def test_an_idle_plan_goes_before_its_model(lab):
    lab.start("--tenant-memory=2500kB", "--evict-after=0")
    ann = lab.wire("ann")
    model = ann(
        "Compile", text="data x; param b; target += b * lgamma(x)", data=named(x=megabyte(3))
    )
    ann("Evaluate", **call(model.handle))
    assert ann("GetInfo").usage.device_bytes > 2_000_000  # With lgamma(x).
    ann.upload(megabyte(0))
    assert ann("GetInfo").usage.models == 1


def test_python_takes_turns_with_models_that_do_not_fit_together(lab):
    lab.start("--tenant-memory=1500kB", "--evict-after=0")
    gp = lab.connect("ann")
    data = [megabyte(k) for k in range(2)]
    models = [gp.compile(TEXT, {"x": x}) for x in data]
    for k in 0, 1, 0:
        assert models[k].value_and_grad([5.0])[0] == ROWS * (5 - k) ** 2


def test_a_cancelled_upload_frees_its_memory(lab):
    lab.start()
    ann, chunks = lab.wire("ann"), queue.SimpleQueue()
    chunks.put(service_pb2.ArrayChunk(header={"shape": [ROWS]}))
    upload = ann.method("Upload").future(iter(chunks.get, None))
    eventually(lambda: ann("GetInfo").usage.device_bytes >= 8 * ROWS)
    upload.cancel()
    chunks.put(None)
    eventually(lambda: ann("GetInfo").usage.device_bytes < ROWS)


STALLED_UPLOAD = f"""
import queue, sys
from server.wire import Wire, service_pb2
chunks = queue.SimpleQueue()
chunks.put(service_pb2.ArrayChunk(header={{"shape": [{ROWS}]}}))
Wire(sys.argv[1], "{TOKENS["ann"]}").method("Upload")(iter(chunks.get, None))
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_so_does_one_whose_client_dies_or_falls_silent(lab, root, how):
    lab.start("--client-timeout=2")
    paths = {"PYTHONPATH": f"{root}/tests:{root}/client/python"}
    client = subprocess.Popen([sys.executable, "-c", STALLED_UPLOAD, lab.address], env=paths)
    with client:
        try:
            eventually(lambda: lab.metric("gradport_device_bytes", tenant="ann") >= 8 * ROWS)
            client.send_signal(how)
            eventually(lambda: lab.metric("gradport_device_bytes", tenant="ann") < ROWS)
        finally:
            client.kill()


@pytest.mark.parametrize(("megabytes", "note"), [(130, "no room for a copy"), (400, "from a copy")])
def test_a_copy_that_only_saves_time_leaves_room(lab, megabytes, note):
    lab.start(f"--memory={megabytes}MB")
    rng = np.random.default_rng(0)
    data = {"X": rng.random((160_000, 40)), "g": rng.integers(0, 8000, 160_000)}
    text = "data X, g; param W[8000, 40]; target += exp(sum(X * W[g], axis=1))"
    model = lab.connect("ann").compile(text, data)
    assert note in " ".join(model.explain()["notes"])
