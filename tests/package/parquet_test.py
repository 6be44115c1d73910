"""Parquet gives what the same table gives as CSV."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MODEL = """
data y, x, region
param a[3], b
y ~ normal(a[region] + b * x, 1)
output mean = a[region] + b * x
"""


def write(name="t.parquet", **columns):
    pq.write_table(pa.table(columns), name)


def table(rows=60):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.standard_normal(rows),
            "x": rng.integers(-5, 5, rows),
            "region": rng.choice(["west", "Öst", "east"], rows),
            "sure": rng.random(rows) < 0.5,
        }
    )


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_a_fit_is_that_of_the_csv(report, compression):
    table().to_csv("t.csv")
    table().to_parquet("t.parquet", compression=compression, row_group_size=7)
    ours, theirs = (report("fit", "-e", MODEL, "--inputs", t) for t in ("t.parquet", "t.csv"))
    assert ours == theirs
    assert ours["labels"] == {"region": ["east", "west", "Öst"]}


@pytest.mark.parametrize("columns", ["", ":sure,x", ":region", ":sure"])
def test_a_matrix_is_that_of_the_csv_and_has_no_row_names(report, columns):
    shuffled = table().sample(frac=1, random_state=0)
    shuffled.to_csv("t.csv")
    shuffled.to_parquet("t.PARQUET")
    ours, theirs = (
        report("eval", "-e", "X", "--inputs", f"X=t.{kind}{columns}") for kind in ("PARQUET", "csv")
    )
    assert ours == theirs


def test_every_type_of_number(report):
    types = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    columns = {kind: np.array([1, 100], kind) for kind in [*types, "f2", "f4", "f8"]}
    columns["whole"] = pa.array([Decimal(1), Decimal(100)], pa.decimal128(30, 0))
    columns["cents"] = pa.array([Decimal("1.00"), Decimal("100.00")], pa.decimal256(50, 2))
    write(**columns)
    values = report("eval", "-e", "X", "--inputs", "X=t.parquet")["value"]
    assert values == [[1] * len(columns), [100] * len(columns)]
    write(n=[2**62 + 1], tiny=[Decimal("-0.0000000001")])
    assert report("eval", "-e", "n", "--inputs", "t.parquet")["value"] == [2**62 + 1]
    assert report("eval", "-e", "tiny", "--inputs", "t.parquet")["value"] == [-1e-10]


def test_many_batches_and_row_groups(report):
    rows = np.arange(700_001)
    labels = np.array(["c", "b", "a"])[rows // 250_000]
    pq.write_table(pa.table({"n": rows, "g": labels}), "t.parquet", row_group_size=300_000)
    ours = report("eval", "-e", "sum(n * g)", "--inputs", "t.parquet")
    assert ours["value"] == np.sum(rows * (2 - rows // 250_000))


def test_a_categorical_keeps_its_order_and_other_text_is_sorted(report):
    sizes, order = ["large", "small", "large"], ["small", "medium", "large"]
    pd.DataFrame({"g": pd.Categorical(sizes, order)}).to_parquet("t.parquet", row_group_size=1)
    ours = report("eval", "-e", "g", "--inputs", "t.parquet")
    assert (ours["value"], ours["labels"]) == ([2, 0, 2], {"g": order})
    text = pa.array(["b", "a", "b"])
    for column in text.dictionary_encode(), text.cast(pa.large_string()), text.cast(pa.binary()):
        write(g=column)
        assert report("eval", "-e", "g", "--inputs", "t.parquet")["value"] == [1, 0, 1]


def test_prediction_keeps_the_codes_of_the_fit(cli, report):
    table().to_parquet("t.parquet")
    fit = report("fit", "-e", MODEL, "--inputs", "t.parquet")
    Path("fit.json").write_text(json.dumps(fit))
    predict = ["predict", "-e", MODEL, "--inputs", "new.parquet", "--inputs", "fit.json"]
    write("new.parquet", x=[0], region=["west"])
    assert report(*predict)["outputs"]["mean"] == [fit["estimate"]["a"][1]]
    for unseen in "north", 1:
        write("new.parquet", x=[0], region=[unseen])
        assert f'row 1, column region: "{unseen}" is a label that the fit' in cli(*predict).stderr


def test_points_of_a_batch(cli):
    write("points.parquet", a=[1.0, None])
    refused = cli("batch", "-e", "param a; target += a", "--points", "points.parquet", "--out", "o")
    assert "row 2, column a has no value" in refused.stderr


@pytest.mark.parametrize(
    ("column", "warning"),
    [
        ([1, None, None], "row 2, column x has no value (the first of 2)"),
        ([np.nan, 1], "row 1, column x has no value"),
        (["a", None], "row 2, column x has no value"),
        ([True, None], "row 2, column x has no value"),
        ([None], "row 1, column x has no value"),
        ([None, 2**53 + 1], 'row 2, column x: "9007199254740993" is past 2^53'),
        (["1.5", "2"], "column x is stored as text"),
        (["east", "East"], "count as different labels"),
        (pa.array([], pa.float64()), "no rows"),
    ],
)
def test_warnings(cli, column, warning):
    write(x=column)
    result = cli("eval", "-e", "x", "--inputs", "t.parquet")
    assert result.returncode == 0 and warning in result.stderr


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([date(2020, 1, 1)], "column x has the type date32"),
        ([[1, 2]], "column x has the type list"),
        ([{"a": 1, "b": 2}], "column x has the type struct"),
        (np.array([2**63], "u8"), "row 1, column x is too large for an integer"),
        ([b"\xff"], "is not UTF-8"),
    ],
)
def test_a_column_that_cannot_be_read_matters_only_in_use(cli, report, column, cause):
    write(x=column, y=[7])
    assert report("eval", "-e", "y", "--inputs", "t.parquet")["value"] == [7]
    result = cli("eval", "-e", "x", "--inputs", "t.parquet")
    assert result.returncode == 1 and cause in result.stderr


def test_names_that_are_absent_or_repeated(cli):
    pq.write_table(pa.table([[1], [2]], ["x", "x"]), "t.parquet")
    assert "two columns are named" in cli("eval", "-e", "x", "--inputs", "t.parquet").stderr
    assert 'no column is named "z"' in cli("eval", "-e", "X", "--inputs", "X=t.parquet:z").stderr


def test_damage_is_refused_unless_it_lies_in_unused_columns(cli, report):
    columns = pa.table({"x": np.arange(1000.0), "y": np.ones(1000)})
    pq.write_table(columns, "t.parquet", compression="none", write_page_checksum=True)
    whole = Path("t.parquet").read_bytes()
    for content in b"", b"x,y\n1,2\n", whole[:-20], whole[:500] + b"?" + whole[501:]:
        Path("t.parquet").write_bytes(content)
        result = cli("eval", "-e", "x", "--inputs", "t.parquet")
        assert result.returncode == 1 and "t.parquet: it cannot be read as Parquet" in result.stderr
    assert report("eval", "-e", "sum(y)", "--inputs", "t.parquet")["value"] == 1000


def test_long_columns_are_read_side_by_side_and_rows_dropped(report):
    rows = np.arange(1 << 20)
    labels = pa.array(["west", "gone", "east"]).take(np.where(rows == 5, 1, rows % 2 * 2))
    write(g=labels, n=pa.array(rows, mask=rows == 5), ok=pa.array(rows < 9, mask=rows == 6))
    text = 'data g, n, ok; output o = [sum(n * (g == "east")), sum(ok & (n > 0)), levels(g)]'
    ours = report("eval", "-e", text, "--output", "o", "--inputs", "t.parquet", "--drop-missing")
    assert ours["outputs"]["o"] == [rows[1::2].sum() - 5, 6, 2]
    assert ours["labels"] == {"g": ["east", "west"]}
