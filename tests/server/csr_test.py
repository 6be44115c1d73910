"""Compressed rows, as a client in any language sends them."""

import grpc
import numpy as np
import pytest
from google.protobuf import json_format

from gradport.v1 import array_pb2
from server.wire import read

PARTS = {
    "row_starts": {"integers": [0, 2, 2, 3]},
    "columns": {"integers": [0, 2, 1]},
    "values": {"values": [5, 6, 7]},
}


def times(wire, matrix, b=(1, 10, 100)):
    definition = {"text": "X @ b", "data": {"X": matrix}}
    inputs = {"b": {"shape": [len(b)], "values": b}}
    return read(wire("Evaluate", definition=definition, inputs=inputs).value).tolist()


def refusal(call):
    with pytest.raises(grpc.RpcError) as error:
        call()
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return error.value.details()


def test_parts_come_inline_or_by_handle(wire):
    in_json = json_format.ParseDict({"shape": [3, 3], "csr": PARTS}, array_pb2.Array())
    assert times(wire, in_json) == [605, 0, 70]
    columns = wire.upload(np.array([1, 2, 0], np.uint8)).handle
    matrix = {"shape": [3, 3], "csr": PARTS | {"columns": {"handle": columns}}}
    assert times(wire, matrix) == [650, 0, 7]
    wire("Release", handles=[columns])


def test_plain_numbers_may_give_one_entry_or_none(wire):
    one = {"row_starts": {"integers": [0, 1]}, "columns": {"integers": [1]}}
    assert times(wire, {"shape": [1, 3], "csr": one | {"values": {"values": [4]}}}) == [40]
    none = {"row_starts": {"integers": [0, 0]}, "columns": {"shape": [0]}, "values": {"shape": [0]}}
    assert times(wire, {"shape": [1, 3], "csr": none}) == [0]


def test_columns_beyond_int32(wire):
    parts = PARTS | {"columns": {"integers": [0, 2**32 + 2, 1]}}
    data = {"X": {"shape": [3, 2**33], "csr": parts}}
    reply = wire("Evaluate", definition={"text": "X @ (1.0 * arange(cols(X)))", "data": data})
    assert read(reply.value).tolist() == [6 * (2**32 + 2), 0, 7]


@pytest.mark.parametrize(
    ("part", "array", "phrase"),
    [
        ("row_starts", {"integers": [1, 2, 2, 3]}, "must begin with 0, not 1"),
        ("row_starts", {"integers": [0, 2, 1, 3]}, "must not fall, but element 2 is 1, after 2"),
        ("row_starts", {"integers": [0, 2, 2, 2]}, "number of entries, 3, but element 3 is 2"),
        ("row_starts", {"integers": [0, 2**40, 2, 3]}, "number of entries, 3, but element 1 is"),
        ("row_starts", {"integers": [0, 2, 3]}, "3 rows need 4 row_starts, but there are 3"),
        ("row_starts", None, "row_starts: float64[] needs 8 bytes"),
        ("columns", {"integers": [0, 3, 1]}, "element 1 of columns is 3, but the matrix has 3"),
        ("columns", {"dtype": "DTYPE_INT32", "integers": [0, 2, -1]}, "element 2 of columns is -1"),
        ("columns", {"integers": [0, 2**32, 1]}, "element 1 of columns is 4294967296"),
        ("columns", {"integers": [0, 2]}, "2 columns and 3 values"),
        ("columns", {"values": [0, 2, 1]}, "columns must be a vector of integers, but is float64"),
        ("values", {"shape": [3, 1], "values": [5, 6, 7]}, "values must be a vector"),
        ("values", {"shape": [3, 3], "csr": PARTS}, "values: this array cannot be sparse"),
    ],
)
def test_a_malformed_part(wire, part, array, phrase):
    message = refusal(lambda: times(wire, {"shape": [3, 3], "csr": PARTS | {part: array}}))
    assert message.startswith("data `X`: ")
    assert phrase in message


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({}, "a shape with two sizes, not []"),
        ({"shape": [3, -3]}, "negative size"),
        ({"shape": [3, 3], "values": [1]}, "only one of"),
    ],
)
def test_a_malformed_matrix(wire, fields, phrase):
    assert phrase in refusal(lambda: times(wire, fields | {"csr": PARTS}))


def test_only_data_can_be_sparse(wire):
    matrix = {"shape": [3, 3], "csr": PARTS}
    call = {"definition": {"text": "sum(X)"}, "inputs": {"X": matrix}}
    literal = {"nodes": [{"op": "literal", "array": matrix}], "result": 0}
    for attempt in [
        lambda: wire("Evaluate", **call),
        lambda: wire("Explain", call=call),
        lambda: wire("Compile", graph=literal),
        lambda: wire.chunks({"header": matrix}),
    ]:
        assert "cannot be sparse: only a model's data can" in refusal(attempt)
