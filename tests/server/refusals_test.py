"""A wrong request gets an error that names the place, and the server goes on."""

import contextlib

import grpc
import numpy as np
import pytest
from grpc import StatusCode

from server.wire import inline, named, read, request_type

PAIR = {"values": [1, 2]}
SUM = {"text": "param x[2]; target += x*x"}


@pytest.fixture
def refused(wire):
    @contextlib.contextmanager
    def check(*phrases, code=StatusCode.INVALID_ARGUMENT):
        with pytest.raises(grpc.RpcError) as error:
            yield
        assert error.value.code() == code, error.value.details()
        for phrase in phrases:
            assert phrase in error.value.details()
        assert read(wire("Evaluate", definition=SUM, inputs={"x": PAIR}).value) == 5

    return check


@pytest.mark.parametrize(
    ("array", "phrase"),
    [
        ({"shape": [2], "data": b"123"}, "needs 16 bytes, but has 3"),
        ({"shape": [2]}, "needs 16 bytes, but has 0"),
        ({"shape": [2], "values": [1, 2, 3]}, "needs 2 numbers, but has 3"),
        ({"shape": [-2, -1], "values": [1, 2]}, "negative size"),
        ({"shape": [2**32, 2**32]}, "elements"),
        ({"shape": [1] * 17, "values": [1]}, "axes"),
        ({"values": [1, 2], "integers": [1, 2]}, "only one of"),
        ({"values": [1, 2], "handle": "h"}, "only one of"),
        ({"dtype": 99, "values": [1, 2]}, "dtype 99"),
        ({"order": 7, "values": [1, 2]}, "order 7"),
        ({"dtype": "DTYPE_INT32", "integers": [1, 2**31]}, "number 1 is 2147483648"),
        ({"dtype": "DTYPE_INT8", "integers": [127, 128]}, "1 is 128, which is not exactly int8"),
        ({"dtype": "DTYPE_UINT8", "values": [0, -1]}, "1 is -1, which is not exactly uint8"),
        ({"dtype": "DTYPE_INT16", "shape": [2], "data": bytes(8)}, "int16[2] needs 4 bytes"),
        ({"dtype": "DTYPE_INT64", "values": [1, 2.5]}, "number 1 is 2.5"),
        ({"dtype": "DTYPE_INT64", "values": [1, 1.0000001]}, "number 1 is 1.0000001,"),
        ({"dtype": "DTYPE_BOOL", "shape": [2], "data": b"\x01\x02"}, "0 or 1"),
    ],
)
def test_a_malformed_array(wire, refused, array, phrase):
    with refused("input `x`", phrase):
        wire("Evaluate", definition=SUM, inputs={"x": array})
    with refused("data `x`", phrase):
        wire("Compile", text="sum(x)", data={"x": array})


@pytest.mark.parametrize(
    ("fields", "phrases"),
    [
        ({"inputs": named(x=[1.0, 2, 3])}, ["x", "[3]", "[2]"]),
        ({"inputs": {}}, ["parameter `x`"]),
        ({"inputs": {"x": PAIR, "z": PAIR}}, ["`z`", "it takes `x`"]),
        ({"inputs": {"": PAIR}}, ["empty name"]),
        ({"inputs": {}, "flat": inline(np.zeros((1, 1, 2)))}, ["flat vector", "[1, 1, 2]"]),
        ({"wrt": ["z"]}, ["`z` is in wrt"]),
        ({"batched": ["z"]}, ["`z` is batched"]),
        ({"outputs": ["z"]}, ["no output `z`"]),
        ({"seed": PAIR}, ["the seed has shape [2], but needs []"]),
        ({"seed": inline(1j)}, ["the seed must be real"]),
        ({"flat_tangent": PAIR}, ["the flat tangent"]),
        ({"format": {"encoding": 9}}, ["format: encoding 9"]),
        ({"definition": None}, ["needs a model"]),
        ({"definition": None, "tape": "t"}, ["leave out inputs"]),
    ],
)
def test_a_call_that_does_not_suit_the_model(wire, refused, fields, phrases):
    with refused(*phrases):
        wire("Evaluate", **{"definition": SUM, "inputs": {"x": PAIR}} | fields)


VARIABLE = {"op": "variable", "name": "x"}


@pytest.mark.parametrize(
    ("definition", "phrases"),
    [
        ({}, ["text or a graph"]),
        ({"text": "param a\ntarget += a +"}, ["line 2"]),
        ({"text": "param alpha\ntarget += alpah"}, ["line 2", "alpah"]),
        ({"text": "data y; param a; target += a*y"}, ["data `y`"]),
        ({"text": "param a; target += a", "data": {"a": PAIR}}, ["`a` was given as data"]),
        ({"text": "data y\nparam b[3]\ntarget += y*b", "data": {"y": PAIR}}, ["line 3", "[2]"]),
        (SUM | {"dtype": "DTYPE_INT32"}, ["dtype"]),
        (SUM | {"options": {"schedule": 9}}, ["options"]),
        ({"graph": {"nodes": [{"op": "exp", "args": [0]}], "result": 0}}, ["node 0"]),
        ({"graph": {"nodes": [VARIABLE, {"op": "exp", "args": [-1]}], "result": 1}}, ["node 1"]),
        ({"graph": {"nodes": [VARIABLE, {"op": "zap", "args": [0]}], "result": 1}}, ["zap"]),
        ({"graph": {"nodes": [VARIABLE], "result": 5}}, ["result", "5"]),
        ({"graph": {"nodes": [{"op": "literal", "array": {"shape": [2]}}]}}, ["node 0", "bytes"]),
    ],
)
def test_a_malformed_model(wire, refused, definition, phrases):
    with refused(*phrases):
        wire("Compile", **definition)


@pytest.mark.parametrize("index", [3, -1, 2**40])
def test_a_bad_index_in_data_or_in_a_call(wire, refused, index):
    phrases = ["line 3", f"element [1] is {index}"]
    indices = named(i=[0, index, 2])
    with refused(*phrases):
        wire("Compile", text="data i\nparam x[3]\ntarget += x[i]", data=indices)
    with refused(*phrases):
        definition = {"text": "input i\nparam x[3]\ntarget += x[i]"}
        wire("Evaluate", definition=definition, inputs=indices | named(x=[1.0, 2, 3]))


@pytest.mark.parametrize(
    ("chunks", "phrase"),
    [
        ([], "needs a header"),
        ([{"data": bytes(8)}], "needs a header"),
        ([{"header": PAIR}], "only dtype, shape and order"),
        ([{"header": {"shape": [2]}, "data": bytes(15)}], "15"),
        ([{"header": {"shape": [2]}, "data": bytes(17)}], "16"),
        ([{"header": {"dtype": "DTYPE_INT8", "shape": [2]}, "data": bytes(8)}], "takes 2 bytes"),
        ([{"header": {"shape": [2]}}, {"header": {"shape": [2]}}], "only the first chunk"),
        ([{"header": {"dtype": "DTYPE_BOOL"}, "data": b"\xff"}], "0 or 1"),
    ],
)
def test_a_malformed_upload(wire, refused, chunks, phrase):
    with refused(phrase):
        wire.chunks(*chunks)


def test_unknown_handles(wire, refused):
    known = wire.upload([7.5]).handle
    for call in [
        lambda: wire("Evaluate", model="gone"),
        lambda: wire("Evaluate", tape="gone"),
        lambda: wire("Evaluate", definition=SUM, inputs={"x": {"handle": "gone"}}),
        lambda: wire("Compile", text="sum(x)", data={"x": {"handle": "gone"}}),
        lambda: wire("Release", handles=["gone", known]),
    ]:
        with refused("gone", code=StatusCode.NOT_FOUND):
            call()
    with refused(known, code=StatusCode.NOT_FOUND):
        wire.download(known)


def test_sizes_are_refused_from_shapes_alone(wire, refused):
    with refused("--max-message-bytes", code=StatusCode.RESOURCE_EXHAUSTED):
        wire(
            "Evaluate",
            definition={"text": "sum(x**3)"},
            inputs=named(x=np.ones(50_000)),
            hessian=True,
        )
    limit = wire("GetInfo").device.max_buffer_bytes
    for size, phrases in [
        (limit + 1, ["in one buffer", f"has {limit}"]),
        (2**50, ["--max-elements"]),
    ]:
        with refused(*phrases, code=StatusCode.RESOURCE_EXHAUSTED):
            wire.chunks({"header": {"shape": [size]}})


def test_a_long_message_keeps_its_ends(wire, refused):
    with refused("no output `ééé", "ééé`; it has none"):
        wire("Evaluate", definition=SUM, inputs={"x": PAIR}, outputs=["é" * 20_000])


def test_an_error_ends_a_stream_after_the_replies_before_it(wire, refused):
    requests = [request_type("Evaluate")(definition=SUM, inputs=x) for x in ({"x": PAIR}, {})]
    replies = wire.method("EvaluateStream")(iter(requests))
    assert read(next(replies).value) == 5
    with refused("parameter `x`"):
        next(replies)
