"""Arrays travel in their own types, and the client makes no whole copy of one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradport

SHAPE = (2_000_000, 16)
SUMS = "data X; output sums = sum(1.0 * X, axis=0)"


def matrix_of(dtype):
    return np.resize(np.arange(7, dtype=np.int8), SHAPE).astype(dtype)


def mixed_frame(*types):
    return pd.DataFrame(matrix_of("i1")).astype(dict(enumerate(types)))


@pytest.mark.parametrize(
    ("make", "element_bytes"),
    [
        pytest.param(lambda: matrix_of("i1"), 1, id="int8"),
        pytest.param(lambda: np.asfortranarray(matrix_of("u1")), 1, id="uint8 by columns"),
        pytest.param(lambda: matrix_of(">i2"), 2, id="big-endian int16"),
        pytest.param(lambda: matrix_of("u2")[::-1], 4, id="strided uint16"),
        pytest.param(lambda: matrix_of("f2"), 4, id="float16"),
        pytest.param(lambda: matrix_of("f4"), 4, id="float32"),
        pytest.param(lambda: pd.DataFrame(matrix_of("i1")), 1, id="int8 frame"),
        pytest.param(lambda: pd.DataFrame(matrix_of("f4")), 4, id="float32 frame"),
        pytest.param(lambda: mixed_frame("f4", "u2"), 4, id="mixed frame"),
        pytest.param(lambda: mixed_frame("f4", "u2", bool), 8, id="mixed frame with bools"),
    ],
)
def test_an_upload_holds_only_a_few_chunks(server, make, element_bytes):
    matrix, reports = make(), []
    with gradport.connect(server, progress=lambda *report: reports.append(report)) as gp:
        tracemalloc.start()
        model = gp.compile(SUMS, {"X": matrix})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < matrix.size / 2
        assert reports[-1] == ("X", matrix.size * element_bytes, matrix.size * element_bytes)
        assert_array_equal(model.outputs({})["sums"], np.asarray(matrix, "f4").sum(0, float))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_small_integers_are_int32_to_the_model(gp, dtype, order):
    ends = np.iinfo(dtype)
    small = np.array([[ends.min, 1, 2], [3, 4, ends.max]], dtype, order=order)
    wide = small.astype(np.int32)
    with gp.upload(small) as resident:
        assert_array_equal(resident.numpy(), wide, strict=True)
    assert_array_equal(gp.evaluate("x", data={"x": small}).value, wide, strict=True)
    assert_array_equal(gp.evaluate("x * x", {"x": small}).value, wide * wide)


def test_the_same_bytes_in_another_type_are_another_array(gp):
    signed = np.array([-1, 5], np.int8)
    with gp.upload(signed) as first, gp.upload(signed.view(np.uint8)) as second:
        assert (first.numpy().tolist(), second.numpy().tolist()) == ([-1, 5], [255, 5])


@pytest.mark.parametrize(
    ("types", "joined"),
    [
        (["u8", "f8"], "f8"),
        (["u8", "i8"], "f8"),
        (["i1", "f4"], "f4"),
        (["i1", "c8"], "c16"),
        (["Int8", "f4"], "f8"),
    ],
)
def test_the_type_of_a_frame_of_mixed_columns(gp, types, joined):
    first = 2**63 if types[0] == "u8" else 7
    frame = pd.DataFrame({"a": pd.Series([first, 1], dtype=types[0]), "b": np.ones(2, types[1])})
    model = gp.compile("data X; output same = X", {"X": frame})
    expected = np.array([[first, 1], [1, 1]], joined)
    assert_array_equal(model.outputs({})["same"], expected, strict=True)
