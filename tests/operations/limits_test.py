"""Each limit is reported, holds exactly, and names its flag."""

import queue
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gradport
from operations.lab import TEXT, X, call, check, compile_model, eventually, refused
from server.wire import inline, named, request_type

LIMITS = {
    "max-text-bytes": 300,
    "max-nesting": 10,
    "max-nodes": 400,
    "max-elements": 1000,
    "max-operations": 10**6,
    "max-message-bytes": 20_000,
    "max-batch": 3,
    "max-streams": 4,
    "max-queue": 3,
    "max-handles": 5,
}
FLAGS = [f"--{flag}={value}" for flag, value in LIMITS.items()]


def over(flag):
    return refused("RESOURCE_EXHAUSTED", f"--{flag} allows {LIMITS[flag]}")


def test_they_are_reported_and_documented(lab, root):
    lab.start(*FLAGS, "--memory=1GiB", "--tenant-memory=5MB", "--max-operations=1e6")
    limits = lab.connect("ann").info()["limits"]
    assert {flag: limits[flag.replace("-", "_")] for flag in LIMITS} == LIMITS
    assert (limits["memory_bytes"], limits["tenant_memory_bytes"]) == (2**30, 5_000_000)
    usage = subprocess.check_output(["gradport-server", "--help"], text=True)
    manual = "".join((root / f"docs/{name}.md").read_text() for name in ("service", "operations"))
    flags = set(re.findall(r"--[a-z-]+", usage)) - {"--help"}
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


def test_a_model_is_refused_before_anything_is_allocated_or_built(lab):
    lab.start(*FLAGS)
    ann = lab.wire("ann")

    def evaluate(text, **fields):
        return ann("Evaluate", definition={"text": text}, inputs=named(x=[1.0, 2]), **fields)

    ann("Inspect", text="x".ljust(300))
    with over("max-text-bytes"):
        evaluate("x".ljust(301))
    ann("Inspect", text="(" * 9 + "x" + ")" * 9)
    with over("max-nesting"):
        evaluate("(" * 10 + "x" + ")" * 10)
    definitions = "def f(x) = sin(x)*x; def g(x) = f(f(f(f(x)))); def h(x) = g(g(g(g(x)))); "
    with over("max-nodes"):
        evaluate(definitions + "def k(x) = h(h(h(h(x)))); k(k(k(k(x))))")
    ann("Explain", call={"definition": {"text": definitions + "sum(h(x))"}, "inputs": named(x=X)})
    with over("max-nodes"):
        evaluate(definitions + "sum(h(x))", hessian=True)
    with over("max-nodes"):
        ann("Inspect", graph={"nodes": [{"op": "none"}] * 401})
    with over("max-elements"):
        evaluate("x[0] * arange(1001)")
    with over("max-elements"):
        ann.upload(np.zeros(1001))
    with over("max-elements"):
        compile_model(ann, np.zeros(1001))
    with over("max-operations"):
        evaluate("sum(exp(x[0] * arange(1000000)))")
    with over("max-operations"):
        evaluate("x * sum(exp(arange(1000000)))")  # Data alone.
    with over("max-message-bytes"):
        evaluate("x[0] * arange(3000)")
    batch = {"definition": {"text": "param b; target += b"}}
    ann("Explain", call=batch | {"flat": inline(np.ones((3, 1)))})
    with over("max-batch"):
        ann("Evaluate", **batch, flat=inline(np.ones((4, 1))))
    usage = ann("GetInfo").usage
    assert (usage.peak_device_bytes, usage.programs_built) == (0, 0)


@pytest.mark.parametrize("function", ["sum", "exp"])
def test_the_largest_shapes_overflow_nothing(lab, function):
    lab.start()
    text = f"i = arange({2**28}); {function}(sin(x[0] * i[:, None] + i))"
    with refused("RESOURCE_EXHAUSTED", "--max-"):
        lab.wire("ann")("Evaluate", definition={"text": text}, inputs=named(x=[1.0]), gradient=True)


def test_one_tenants_overload_is_its_own(lab):
    lab.start(*FLAGS)
    ann, bob = lab.wire("ann"), lab.wire("bob")
    model = compile_model(ann)
    silence = queue.SimpleQueue()
    uploads = [ann.method("Upload").future(iter(silence.get, None)) for _ in range(3)]
    eventually(lambda: lab.metric("gradport_calls_in_progress", tenant="ann") == 3)
    with over("max-queue"):
        ann("Evaluate", **call(model))
    stream = ann.method("EvaluateStream")(iter(silence.get, None))
    eventually(lambda: lab.metric("gradport_calls_open", tenant="ann") == 4)
    with over("max-streams"):
        ann("Evaluate", **call(model))
    assert ann("GetInfo").usage.models == 1
    check(bob("Evaluate", **call(compile_model(bob))))

    for each in *uploads, stream:
        each.cancel()
    for _ in range(4):
        silence.put(None)
    eventually(lambda: lab.metric("gradport_calls_open") == 0)
    requests = [request_type("Evaluate")(**call(model))] * 5
    replies = list(ann.method("EvaluateStream")(iter(requests)))
    assert len(replies) == 5
    check(replies[-1])

    by_ann = {"tenant": "ann", "method": "EvaluateStream"}
    assert lab.metric("gradport_calls_total", **by_ann, code="OK") == 5
    assert lab.metric("gradport_call_seconds_count", **by_ann) == 5
    assert lab.metric("gradport_calls_total", tenant="ann", code="RESOURCE_EXHAUSTED") == 2
    assert lab.metric("gradport_device_bytes", tenant="bob") == bob("GetInfo").usage.device_bytes


def test_handles(lab):
    lab.start(*FLAGS)
    ann = lab.wire("ann")
    model = compile_model(ann)
    handles = [ann.upload([float(k)]).handle for k in range(4)]
    for make in [
        lambda: ann.upload([9.0]),
        lambda: compile_model(ann, X + 1),
        lambda: ann("Evaluate", **call(model), keep_tape=True),
        lambda: ann("Evaluate", **call(model), format={"encoding": "ENCODING_HANDLES"}),
    ]:
        with over("max-handles"):
            make()
    ann("Release", handles=handles[:1])
    ann.upload([9.0])


def test_a_formula_has_a_limit_on_host_memory(lab):
    lab.start("--max-sampler-bytes=24000")  # Three columns.
    ann = lab.wire("ann")
    data = named(y=X, a=X + 1, b=np.sin(X), c=np.cos(X))
    assert ann("Formula", formula="y ~ a + b", data=data).text
    for formula in ["y ~ a + b + c", "y ~ b + log(a)"]:
        with refused("RESOURCE_EXHAUSTED", "--max-sampler-bytes allows 24000"):
            ann("Formula", formula=formula, data=data)


@pytest.mark.slow
def test_predict_refuses_a_large_estimate_before_copying_it_to_the_host(lab):
    def peak_megabytes():
        status = Path(f"/proc/{lab.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1000

    lab.start("--max-message-bytes=10MB")
    ann = lab.wire("ann")
    model = compile_model(ann)
    header = {"header": {"dtype": "DTYPE_INT8", "shape": [10**8]}}  # 400 MB as int32.
    large = ann.chunks(header, *[{"data": bytes(10**6)}] * 100)
    before = peak_megabytes()
    with refused("RESOURCE_EXHAUSTED", "bytes of estimate"):
        list(ann("Predict", model=model, estimate={"b": {"handle": large.handle}}))
    assert peak_megabytes() - before < 100


def test_each_tenant_has_its_disk_and_its_turn_at_jobs(lab):
    lab.start("--state-dir", lab.folder / "state", "--tenant-job-quota=30MB")
    ann, bob = (lab.connect(name).compile(TEXT, {"x": X}) for name in ("ann", "bob"))
    endless = ann.submit_points(np.zeros((1_000_000, 1)), chunk_size=1)
    with pytest.raises(gradport.ResourceExhausted, match="--tenant-job-quota"):
        ann.submit_points(np.ones((500_000, 1)), chunk_size=1)
    bob.submit_points(np.ones((500_000, 1)), chunk_size=1).delete()

    assert bob.submit_points([[2.0]]).wait()["values"] == [np.sum((X - 2) ** 2)]
    reached = endless.status()["finished_items"]
    assert reached < 1_000_000
    eventually(lambda: endless.status()["finished_items"] > reached)


def test_an_upload_that_names_a_file_takes_no_data(lab):
    np.save(lab.folder / "x.npy", X)
    lab.start("--data-dir", lab.folder)
    ann = lab.wire("ann")
    header = {"header": {"file": "x.npy"}}
    np.testing.assert_array_equal(ann.download(ann.chunks(header).handle), X)
    for chunks in [[header | {"data": bytes(8)}], [header, {"data": bytes(8)}]]:
        with refused("INVALID_ARGUMENT", "names a file has no data"):
            ann.chunks(*chunks)
