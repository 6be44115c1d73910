"""Faults of the device, injected by faulty_opencl.cc, and of the server's surroundings."""

import os
import queue

import grpc
import numpy as np
import pytest

import gradport
from operations.lab import (
    NOT_SERVING,
    SERVING,
    TEXT,
    X,
    begin,
    call,
    check,
    compile_model,
    complaint,
    eventually,
    refused,
)
from server.wire import Wire, request_type


def watch_health(lab):
    channel = lab.cleanup.enter_context(Wire(lab.health_address).channel)
    health = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
    assert next(health) == SERVING
    return health


@pytest.mark.parametrize(
    ("fault", "code", "phrase"),
    [
        ("full", "RESOURCE_EXHAUSTED", "another process"),
        ("build", "INTERNAL", "compiler"),
        ("launch", "INTERNAL", "clEnqueueNDRangeKernel"),
    ],
)
def test_a_fault_fails_that_call_alone(lab, fault, code, phrase):
    lab.start(faulty=True)
    ann = lab.wire("ann")
    lab.fault(fault)
    with refused(code, phrase):
        ann("Evaluate", **call(compile_model(ann)))
    lab.fault("")
    check(ann("Evaluate", **call(compile_model(ann))))
    assert [entry["code"] for entry in lab.events("call")] == [code]
    lab.stop()


def test_a_lost_device_turns_health_and_ends_the_server(lab):
    lab.start(faulty=True)
    ann, health = lab.wire("ann"), watch_health(lab)
    lab.fault("lost")
    with refused("UNAVAILABLE", "lost its device"):
        ann("Evaluate", **call(compile_model(ann)))
    assert next(health) == NOT_SERVING
    assert lab.process.wait() == 1
    assert lab.events("the device is lost")


def test_a_lost_device_gives_the_same_status_while_a_build_hangs(lab):
    lab.start(faulty=True)
    ann, bob = lab.wire("ann"), lab.wire("bob")
    built, new = compile_model(ann), compile_model(bob)
    check(ann("Evaluate", **call(built)))
    lab.fault("hung")
    stuck = begin(bob, new)
    eventually(lambda: lab.metric("gradport_calls_in_progress") == 1)
    with refused("UNAVAILABLE", "lost its device"):
        ann("Evaluate", **call(built))
    assert lab.process.wait(timeout=120) == 1
    assert stuck.exception()


def test_a_job_outlives_a_lost_device_but_not_three(lab):
    def start(fault):
        lab.fault(fault)
        lab.start("--state-dir", lab.folder / "state", faulty=True)

    def submit_and_lose_the_device(times):
        start("hold")
        job = lab.connect("ann").compile(TEXT, {"x": X}).submit_points([[2.0]])
        lab.fault("lost")
        for _ in range(times - 1):
            assert lab.process.wait() == 1
            start("lost")
        assert lab.process.wait() == 1
        start("")
        return lab.connect("ann").job(job.id)

    assert submit_and_lose_the_device(2).wait()["values"] == [np.sum((X - 2) ** 2)]
    lab.stop()
    with pytest.raises(gradport.JobFailed, match="three times"):
        submit_and_lose_the_device(3).wait()


def test_sigterm_finishes_running_calls_and_waits_for_no_idle_stream(lab):
    lab.start("--drain-timeout=1000", faulty=True)
    ann, health, requests = lab.wire("ann"), watch_health(lab), queue.SimpleQueue()
    model = compile_model(ann)
    lab.fault("hold")
    requests.put(request_type("Evaluate")(**call(model)))
    busy = ann.method("EvaluateStream")(iter(requests.get, None))
    idle = ann.method("EvaluateStream")(iter(queue.SimpleQueue().get, None))
    unary = begin(ann, model)
    eventually(lambda: lab.metric("gradport_calls_open") == 3)
    eventually(lambda: lab.metric("gradport_calls_in_progress") == 2)

    lab.process.terminate()
    assert next(health) == NOT_SERVING
    with pytest.raises(grpc.RpcError):
        next(idle)
    lab.fault("")
    check(unary.result())
    check(next(busy))
    assert lab.process.wait(timeout=120) == 0


def test_a_stuck_kernel_cannot_keep_it_from_ending(lab):
    lab.start("--drain-timeout=0", faulty=True)
    ann = lab.wire("ann")
    lab.fault("hold")
    stuck = begin(ann, compile_model(ann))
    eventually(lambda: ann("GetInfo").usage.programs_built)
    lab.process.terminate()
    assert lab.process.wait(timeout=120) == 1
    assert "cut off" in lab.log()
    assert stuck.exception()


def test_calls_that_wait_for_the_device_leave_when_their_callers_do(lab):
    lab.start(faulty=True)
    ann = lab.wire("ann")
    model = compile_model(ann)
    check(ann("Evaluate", **call(model)))
    lab.fault("hold")
    patient = [begin(ann, model) for _ in range(3)]
    eventually(lambda: lab.metric("gradport_calls_in_progress") == 3)
    eventually(lambda: lab.metric("gradport_calls_waiting") >= 1)
    cancelled, late = begin(ann, model), begin(ann, model, timeout=1)
    eventually(lambda: lab.metric("gradport_calls_total", code="CANCELLED") == 1)
    assert late.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    cancelled.cancel()
    eventually(lambda: lab.metric("gradport_calls_in_progress") == 3)
    lab.fault("")
    for each in patient:
        check(each.result())


def test_a_long_call_lets_others_by_and_stops_when_its_caller_leaves(lab):
    lab.start()
    ann, bob = lab.wire("ann"), lab.wire("bob")
    model = compile_model(bob)
    check(bob("Evaluate", **call(model)))
    text = "param b; target += sin(b * arange(1000000000000))"  # Seconds on any GPU.
    endless = begin(ann, ann("Compile", text=text).handle)
    eventually(lambda: ann("GetInfo").usage.programs_built)
    for _ in range(3):
        check(bob("Evaluate", **call(model)))
    assert endless.cancel()
    eventually(lambda: lab.metric("gradport_calls_total", tenant="ann", code="CANCELLED") == 1)


def test_a_slow_compile_blocks_no_other_call(lab):
    lab.start(faulty=True)
    ann, bob = lab.wire("ann"), lab.wire("bob")
    model = compile_model(ann)
    check(ann("Evaluate", **call(model)))
    compile_model(bob)
    lab.fault("slow")
    compiling = [begin(bob, model) for _ in range(3)]
    eventually(lambda: lab.metric("gradport_calls_in_progress", tenant="bob") == 3)
    check(begin(ann, model, timeout=120).result())
    assert not any(each.done() for each in compiling)
    lab.fault("")
    check(compiling[0].result())


def test_damaged_programs_are_built_again(lab):
    def serve():
        lab.start("--state-dir", lab.folder / "state", "--device=cpu")
        ann = lab.wire("ann")
        check(ann("Evaluate", **call(compile_model(ann))))
        lab.stop()
        return bool(lab.events("compiled programs may be damaged, and will be built again"))

    assert not serve()
    for pattern in "*.so", "*.bc":
        for file in list(lab.folder.glob(f"state/programs/pocl/**/{pattern}")):
            os.truncate(file, file.stat().st_size // 2)
        assert serve()
    assert not serve()


@pytest.mark.slow
def test_whatever_the_driver_has_cached_may_be_damaged(lab):
    def garble(content):
        middle = len(content) // 2
        return content[:middle] + bytes(~byte & 255 for byte in content[middle:])

    for damage in garble, lambda content: content[: len(content) // 2], None:
        lab.start("--state-dir", lab.folder / "state")
        ann = lab.wire("ann")
        check(ann("Evaluate", **call(compile_model(ann))))
        lab.stop()
        files = [path for path in lab.folder.glob("state/programs/*/*/**/*") if path.is_file()]
        assert files
        for file in files if damage else []:
            file.write_bytes(damage(file.read_bytes()))


def test_watchers_of_health_are_bounded(lab):
    lab.start()
    watch = lab.wire().channel.unary_stream("/grpc.health.v1.Health/Watch")
    watchers = [watch(b"") for _ in range(256)]
    assert {next(watcher) for watcher in watchers} == {SERVING}
    with refused("RESOURCE_EXHAUSTED"):
        next(watch(b""))


def test_a_taken_address_of_any_kind_is_an_error(lab):
    socket = f"unix:{lab.folder}/socket"
    lab.start("--listen", socket)
    for flag, address in [
        ("--listen", socket),
        ("--health-listen", lab.health_address),
        ("--metrics-listen", lab.metrics_address),
    ]:
        assert f"cannot listen on {address}" in complaint(flag, address, status=1)
    assert lab.wire("ann")("GetInfo").tenant == "ann"
