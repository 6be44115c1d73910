"""What users hand over as data: NumPy arrays of every kind, and the columns of data frames."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradport
from gradport import _arrays as arrays
from gradport._progress import show_progress
from gradport._tables import as_fitted, read_column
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
    assert message.data == array.tobytes("F" if message.order else "C")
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
    read = read_column("x", column)
    assert_array_equal(read.values, [1.0, np.nan, 0.0], strict=True)
    assert read.labels is None


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_text_becomes_codes_in_sorted_order(kind):
    read = read_column("x", kind(["west", "east", "west", "north"]))
    assert read.values.tolist() == [2, 0, 2, 1]
    assert read.labels == ["east", "north", "west"]


def test_categories_keep_their_own_order():
    column = pd.Series(["high", "low"], dtype=pd.CategoricalDtype(["low", "middle", "high"]))
    read = read_column("x", column)
    assert read.values.tolist() == [2, 0]
    assert read.labels == ["low", "middle", "high"]


@pytest.mark.parametrize("kind", [list, pd.Series, pd.Categorical])
def test_a_missing_label_is_refused(kind):
    with pytest.raises(gradport.InvalidArgument, match="site holds labels, but its element 1"):
        read_column("site", kind(["a", np.nan, "b"]))


def test_a_repeated_column_is_refused():
    with pytest.raises(gradport.InvalidArgument, match="more than one column named x"):
        read_column("x", pd.DataFrame([[1, 2]], columns=["x", "x"])["x"])


def test_a_frame_is_a_matrix_with_headers():
    frame = pd.DataFrame({"a": [True, False], "b": [1.5, 2.5], "c": pd.array([1, None], "Int64")})
    read = read_column("X", frame)
    assert_array_equal(read.values, [[1.0, 1.5, 1.0], [0.0, 2.5, np.nan]], strict=True)
    assert read.headers == ["a", "b", "c"]
    with pytest.raises(gradport.InvalidArgument, match="X's column d holds labels"):
        read_column("X", frame.assign(d=["u", "v"]))


def test_new_rows_keep_the_fitted_codes_and_columns():
    def recode(column, labels=None, headers=None):
        return np.asarray(as_fitted("x", read_column("x", column), labels, headers)).tolist()

    assert recode(["c", "b"], ["a", "b", "c"]) == [2, 1]
    assert recode(pd.Categorical(["a"], ["unused", "a"]), ["b", "a"]) == [1]
    assert recode(pd.DataFrame({"b": [2], "a": [1]}), headers=["a", "b"]) == [[1, 2]]
    with pytest.raises(gradport.InvalidArgument, match="element 1 of x is 'd', a label that"):
        recode(["a", "d"], ["a", "b"])
    with pytest.raises(gradport.InvalidArgument, match="held labels.*now holds numbers"):
        recode([0, 1], ["a", "b"])
    with pytest.raises(gradport.InvalidArgument, match="held numbers.*now holds labels"):
        recode(["a"])
    with pytest.raises(gradport.InvalidArgument, match="had the columns"):
        recode(pd.DataFrame({"a": [1], "c": [2]}), headers=["a", "b"])


def test_a_missing_column_is_named_with_the_nearest(gp):
    rows = np.zeros(2, [("Age", float), ("y", float)])
    with pytest.raises(gradport.InvalidArgument, match="needs age.*nearest name is 'Age'"):
        gp.compile("data age; param b; target += age * b", data=rows)
    with pytest.raises(gradport.InvalidArgument, match="a dict of arrays or a data frame"):
        gp.compile("x", data=np.zeros(2))


@pytest.mark.slow
def test_polars_and_arrow_tables(gp):
    import polars as pl

    frame = pl.DataFrame({"x": [1.0, None, 4.0], "n": [1, 2, None], "site": ["b", "a", "b"]})
    for table in (frame, frame.to_arrow(), frame.cast({"site": pl.Categorical})):
        with gp.compile("data x, n, site; output o = x + n + site", data=table) as model:
            assert model.labels == {"site": ["a", "b"]}
            assert_array_equal(model.outputs({})["o"], [3.0, np.nan, np.nan])
    assert np.asarray(read_column("X", frame.select("x", "n")).values)[0].tolist() == [1.0, 1.0]


def test_progress_follows_an_upload_and_can_stop_it(server):
    seen = []

    def record(name, sent, total):
        seen.append((name, sent, total))
        if name == "unwanted":
            raise ZeroDivisionError

    with gradport.connect(server, progress=record) as connection:
        connection.compile("sum(x * b)", data={"x": np.ones(300_000)})
        assert seen == [("x", sent, 2_400_000) for sent in (1 << 20, 2 << 20, 2_400_000)]
        before = connection.info()["usage"]["arrays"]
        for size in (3, 300_000):
            with pytest.raises(ZeroDivisionError):
                connection.upload(np.ones(size), name="unwanted")
        assert connection.info()["usage"]["arrays"] == before


def test_only_large_uploads_show_in_a_terminal(capsys, monkeypatch):
    show_progress("X", 10**8, 2 * 10**9)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    show_progress("y", 8, 8)
    show_progress("X", 2 * 10**9, 2 * 10**9)
    assert capsys.readouterr().err == "\rUploading X: 2,000 of 2,000 MB\n"
