"""Right answers through the RPCs. The tests share models, because each kind of call compiles."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from google.protobuf import json_format
from numpy.testing import assert_allclose, assert_array_equal

from server.wire import inline, named, read, request_type

HANDLES = {"encoding": "ENCODING_HANDLES"}
LOGISTIC = "data X, y; param b[cols(X)]; eta = X @ b; target += y*eta - softplus(eta)"

random = np.random.default_rng(3)
X = random.standard_normal((1009, 3))
Y = random.integers(0, 2, len(X)).astype(np.int32)
B = np.array([0.3, -0.8, 0.1])


def logistic_truth(b):
    p = 1 / (1 + np.exp(-X @ b))
    value = np.sum(np.log(np.where(Y, p, 1 - p)))
    return value, X.T @ (Y - p), -X.T @ (X * (p * (1 - p))[:, None])


@pytest.fixture(scope="module")
def logistic(wire):
    data = {"X": wire.upload(np.asfortranarray(X)), "y": inline(Y), "unused": {"handle": "none"}}
    return wire("Compile", text=LOGISTIC, data=data).handle


@pytest.fixture(scope="module")
def scales(wire):
    text = "data y, seen\nparam s[3]\ntarget += where(seen, normal_lpdf(y, 0, s), 0)"
    return wire("Compile", text=text, data=named(y=[1.0, np.nan, 2], seen=[True, False, True]))


def test_inspect_gives_names_and_roles_without_arrays(wire):
    reply = wire("Inspect", text="data y; input i; param m; y[i] ~ normal(m, 1); output o = m")
    roles = [(entry.name, reply.Role.Name(entry.role)) for entry in reply.names]
    assert roles == [("y", "ROLE_DATA"), ("i", "ROLE_INPUT"), ("m", "ROLE_PARAM")]
    assert reply.outputs == ["o"]


def test_value_and_gradient_have_the_same_bits_in_every_call(wire, logistic):
    request = request_type("Evaluate")(model=logistic, inputs=named(b=B), gradient=True)
    first = wire.method("Evaluate")(request)
    value, gradient, _ = logistic_truth(B)
    assert_allclose(read(first.value), value, rtol=1e-13)
    assert_allclose(read(first.gradient["b"]), gradient, rtol=1e-12)
    assert first.repeatable
    assert first.device == wire("GetInfo").device.name

    def stream(_):
        return list(wire.method("EvaluateStream")(iter([request] * 20)))

    programs = wire("GetInfo").usage.programs_built
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(stream, range(4))) == [[first] * 20] * 4
    assert wire("GetInfo").usage.programs_built == programs


def test_kernels_are_timed_on_request(wire, logistic):
    call = {"model": logistic, "inputs": named(b=B), "gradient": True}
    reply = wire("Evaluate", **call, time_kernels=True)
    assert reply.kernel_seconds > 0
    assert len(reply.each_kernel_seconds) == len(wire("Explain", call=call).kernels)


def test_other_row_counts_compile_nothing(wire):
    def programs_after(rows):
        data = {"X": wire.upload(X[:rows]), "y": inline(Y[:rows])}
        definition = {"text": LOGISTIC, "data": data}
        reply = wire("Evaluate", definition=definition, inputs=named(b=B), gradient=True)
        residuals = (Y - 1 / (1 + np.exp(-X @ B)))[:rows]
        assert_allclose(read(reply.gradient["b"]), residuals @ X[:rows], rtol=1e-12)
        return wire("GetInfo").usage.programs_built

    assert programs_after(1009) == programs_after(1000) == programs_after(777)


def test_second_derivatives_of_a_flat_vector(wire, logistic):
    v = np.array([1.0, -2, 0.5])
    reply = wire(
        "Evaluate", model=logistic, flat=inline(B), flat_tangent=inline(v), hvp=True, hessian=True
    )
    _, _, hessian = logistic_truth(B)
    assert_allclose(read(reply.hessian[0].array), hessian, rtol=1e-11)
    assert_allclose(read(reply.flat_hvp), hessian @ v, rtol=1e-11)


@pytest.mark.parametrize("encoding", ["ENCODING_BYTES", "ENCODING_HANDLES"])
def test_a_failed_point_leaves_the_others_standing(wire, scales, encoding):
    points = np.array([[1, -1, 2], [1, 1, -0.25], [np.inf, 1, np.nan], [2, 1, 1]])
    reply = wire(
        "Evaluate",
        model=scales.handle,
        inputs=named(s=points),
        batched=["s"],
        gradient=True,
        format={"encoding": encoding, "order": "ORDER_COLUMN_MAJOR"},
    )
    values, gradients = (
        wire.download(array.handle) if array.handle else read(array)
        for array in (reply.value, reply.gradient["s"])
    )
    constant = np.log(2 * np.pi) + np.log(2)
    assert_allclose(values, [-1 - constant, -np.inf, -np.inf, -2.125 - constant], rtol=1e-14)
    assert_allclose(gradients, [[0, 0, 0], [0, 0, 0], [0, 0, 0], [-0.375, 0, 3]], atol=1e-15)
    assert [failure.point for failure in reply.failures] == [1, 2]
    assert re.search(r"line 3.* element \[2\] is -0.25", reply.failures[0].message)


def test_a_nan_target_fails_the_point_but_a_bare_expression_returns_it(wire):
    inputs = named(x=[1.0, -1.0])
    text = "param x[2]\n\ntarget += sqrt(x)"
    reply = wire("Evaluate", definition={"text": text}, inputs=inputs, gradient=True)
    assert read(reply.value) == -np.inf
    assert_array_equal(read(reply.gradient["x"]), [0, 0])
    assert re.search(r"line 3.* element \[1\] is nan", reply.failures[0].message)

    reply = wire("Evaluate", definition={"text": "sum(sqrt(x))"}, inputs=inputs, gradient=True)
    assert np.isnan(read(reply.value))
    assert not reply.failures


def test_results_stay_on_the_device_and_a_tape_takes_seeds_later(wire):
    a = random.standard_normal((300, 40))
    model = wire("Compile", text="a*a").handle
    forward = wire("Evaluate", model=model, inputs=named(a=a), format=HANDLES, keep_tape=True)
    assert_array_equal(wire.download(forward.value.handle, "ORDER_COLUMN_MAJOR"), a * a)
    wire("Release", handles=[model])

    backward = {"tape": forward.tape, "gradient": True, "skip_value": True}
    for seed, expected in [(forward.value, a * a), (wire.upload(-a), -a)]:
        reply = wire("Evaluate", **backward, seed=seed)
        assert_allclose(read(reply.gradient["a"]), 2 * a * expected, rtol=1e-15)
        assert not reply.HasField("value")

    wire("Release", handles=[forward.tape])
    with pytest.raises(grpc.RpcError) as error:
        wire("Evaluate", **backward)
    assert error.value.code() == grpc.StatusCode.NOT_FOUND


def test_constraints_go_both_ways_before_the_inputs_are_known(wire):
    text = "input i; param p[3] <simplex>; param s <lower=1>; target += s*p[i]"
    info = wire("Compile", text=text)
    layout = [(p.name, p.shape, p.flat_offset, p.flat_size) for p in info.parameters]
    assert layout == [("p", [3], 0, 2), ("s", [], 2, 1)]
    assert info.flat_size == 3

    flat = wire("Unconstrain", model=info.handle, parameters=named(p=[0.2, 0.3, 0.5], s=3)).flat
    assert_allclose(read(flat)[2], np.log(2), rtol=1e-15)
    back = wire("Constrain", model=info.handle, flat=flat).parameters
    assert_allclose(read(back["p"]), [0.2, 0.3, 0.5], rtol=1e-14)


def test_uploads_are_named_by_content_and_counted(wire):
    array = random.integers(0, 2**62, (3, 5, 20_000))
    before = wire("GetInfo").usage
    handle = wire.upload(array).handle
    data = array.tobytes()
    header = {"dtype": "DTYPE_INT64", "shape": array.shape}
    assert wire.chunks({"header": header, "data": data[:5]}, {"data": data[5:]}).handle == handle
    assert wire("GetInfo").usage.arrays == before.arrays + 1
    assert wire.upload(array.reshape(5, 3, -1)).handle != handle

    wire("Release", handles=[handle])
    assert_array_equal(wire.download(handle), array)
    held = wire("GetInfo").usage.device_bytes
    wire("Release", handles=[handle])
    assert wire("GetInfo").usage.device_bytes <= held - array.nbytes
    assert wire.download(wire.upload(np.zeros((0, 4))).handle).shape == (0, 4)


def test_the_manuals_call_gets_the_manuals_reply(wire, root):
    manual = (root / "docs/service.md").read_text()
    typed = re.search(r"grpcurl -plaintext -d '(.*?)'", manual, re.DOTALL)[1]
    shown = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    reply = wire.method("Evaluate")(json_format.Parse(typed, request_type("Evaluate")()))
    assert json_format.MessageToDict(reply) | {"device": shown["device"]} == shown
