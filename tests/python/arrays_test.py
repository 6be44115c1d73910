"""What users hand over as data: NumPy arrays of every kind, and the columns of data frames."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradport
from gradport import arrays
from gradport.tables import read_column
from gradport.v1 import array_pb2

GRID = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        *(("?", "?"), ("i1", "i4"), ("u2", "i4"), ("u4", "i8"), ("u8", "i8"), (">i8", "i8")),
        *(("f2", "f4"), (">f4", "f4"), (">f8", "f8"), ("c8", "c8"), (">c16", "c16"), ("O", "i8")),
    ],
)
def test_every_type_keeps_its_numbers(gp, given, sent):
    with gp.upload(GRID.astype(given)) as resident:
        assert resident.dtype == np.dtype(sent)
        assert_array_equal(resident.numpy(), GRID.astype(given))


@pytest.mark.parametrize(
    "array",
    [
        GRID.T,
        GRID[:, ::-1, ::2],
        np.broadcast_to([1.5, 2.5], (3, 2)),
        np.float64(2.5),
        np.zeros((0, 3)),
        np.arange(900_000.0).reshape(-1, 9).T,  # More than one chunk, and than gRPC's usual limit.
        np.arange(900_000.0)[::3],
    ],
    ids=lambda array: str(array.shape),
)
def test_every_memory_layout_arrives(gp, array):
    message = array_pb2.Array()
    arrays.encode(np.asarray(array), message)
    assert_array_equal(arrays.decode(message), array, strict=True)
    with gp.upload(array) as resident:
        assert_array_equal(np.asarray(resident), array, strict=True)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.array([2**63], np.uint64), "9223372036854775808, which is too large"),
        ([2**70], "at most 64 bits"),
        ([[1, 2], [3]], "not a rectangular array"),
        (np.array(["2024-01-01"], "datetime64[D]"), "datetime64"),
        (None, "object"),
        ("1.5", "U3"),
    ],
)
def test_what_is_not_numbers_is_refused_by_name(value, message):
    with pytest.raises(gradport.InvalidArgument, match=f"^x .*{message}"):
        arrays.as_array("x", value)


@pytest.mark.parametrize(
    "column",
    [
        np.ma.array([1, 99, 0], mask=[False, True, False]),
        pd.Series([1, None, 0], dtype="Int64"),
        pd.Series([1, None, 0], dtype="Float64"),
        pd.Series([True, None, False], dtype="boolean"),
        pd.read_csv(io.StringIO("x\nTRUE\nNA\nFALSE"))["x"],
        pd.Series([1, None, 0], dtype="category"),
        [1, None, 0],
    ],
)
def test_a_missing_number_is_nan(column):
    values, labels = read_column("x", column)
    assert_array_equal(values, [1.0, np.nan, 0.0], strict=True)
    assert labels is None


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_text_becomes_codes_in_sorted_order(kind):
    codes, labels = read_column("x", kind(["west", "east", "west", "north"]))
    assert codes.tolist() == [2, 0, 2, 1]
    assert labels == ["east", "north", "west"]


def test_categories_keep_their_own_order():
    column = pd.Series(["high", "low"], dtype=pd.CategoricalDtype(["low", "middle", "high"]))
    codes, labels = read_column("x", column)
    assert codes.tolist() == [2, 0]
    assert labels == ["low", "middle", "high"]


@pytest.mark.parametrize("kind", [list, pd.Series, pd.Categorical])
def test_a_missing_label_is_refused(kind):
    with pytest.raises(gradport.InvalidArgument, match="site holds labels, but its element 1"):
        read_column("site", kind(["a", np.nan, "b"]))


def test_a_repeated_column_is_refused():
    with pytest.raises(gradport.InvalidArgument, match="more than one column named x"):
        read_column("x", pd.DataFrame([[1, 2]], columns=["x", "x"])["x"])
