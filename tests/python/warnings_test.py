"""Inputs that are allowed but seldom meant, and the names that data gives to results."""

import numpy as np
import pandas as pd
import pytest

import gradport
from gradport import GradportWarning

pytestmark = pytest.mark.filterwarnings("error::gradport.GradportWarning")

DOSES = ["5 mg", "10 mg", "50 mg", "100 mg"]
TABLE = pd.DataFrame(
    {
        "dose": DOSES,
        "dotted": ["1.5", ".", "2.5", "4"],
        "sex": list("FMMF"),
        "site": ["north", "south", "west", "north"],
        "age": [30.0, 41, 52, 38],
        "y": [10.0, 20, 100, 200],
    }
)


def test_text_used_as_a_number_is_named_at_each_call(gp):
    said = r'column dose holds text \("10 mg" is 0, "100 mg" is 1.*line 3 uses'
    with pytest.warns(GradportWarning, match=said) as caught:
        model = gp.compile("data dose, y\nparam a, b\ny ~ normal(a + b * dose, 1)", TABLE)
    assert caught[0].filename == __file__
    for call in (lambda: model.value_and_grad(np.zeros(2)), model.fit, model.explain):
        with pytest.warns(GradportWarning, match=said):
            call()


@pytest.mark.parametrize(
    ("mean", "said"),
    [
        ("b * dotted", 'All its labels are numbers but "."'),
        ("b * log1p(site)", "column site holds text"),
        ("stack([age, site], axis=1) @ [b, b]", "column site holds text"),
        ("b * (dose > 20)", "column dose holds text"),
        ("b * (age - mean(dose))", "column dose holds text"),
    ],
)
def test_other_arithmetic_on_codes(gp, mean, said):
    with pytest.warns(GradportWarning, match=said):
        gp.compile(f"data dose, dotted, site, age, y; param b; y ~ normal({mean}, 1)", TABLE)


@pytest.mark.parametrize(
    "statement",
    [
        "y ~ normal(b[0] * sex, 1)",
        "y ~ normal(b[site] + b[0] * (dose == 1), 1)",
        "y ~ normal(one_hot(site) @ b, 1)",
        "y ~ normal(segment_mean(age, site)[site] * b[factor(site)], 1)",
        "site ~ categorical_logit(b)",
        "site ~ categorical_logit(age[:, None] * b)",
        "site ~ ordered_logistic(age * b[0], [0, 1])",
        "sex ~ bernoulli_logit(b[0])",
    ],
)
def test_codes_used_as_categories_draw_no_warning(gp, statement):
    model = gp.compile(f"data dose, sex, site, age, y; param b[levels(site)]; {statement}", TABLE)
    assert model.axes == {"b": [["north", "south", "west"]]}


@pytest.mark.parametrize(
    "term", ["normal_lpdf(y, b * x, 1)", "mean((y - b * x)**2)", "-abs(x - log(y) * b)"]
)
def test_a_column_against_a_vector(gp, term):
    data = {"x": [1.0, 2, 3], "y": [[1.1], [1.9], [3.2]]}
    with pytest.warns(GradportWarning, match=r"shapes \[3, 1\] and \[3\] broadcast to \[3, 3\]"):
        gp.compile(f"data x, y; param b; target += {term}", data)


def test_a_column_that_comes_with_the_call(gp):
    with pytest.warns(GradportWarning, match=r"\[3, 1\] and \[3\]"):
        gp.evaluate("mean((y - x)**2)", {"x": np.ones(3), "y": np.ones((3, 1))})


@pytest.mark.parametrize(
    "term", ["x[:, None] - b * x", "y[:, 0, None] - b * x", "y * ones([3, 2]) * b"]
)
def test_axes_that_the_model_adds_are_meant(gp, term):
    data = {"x": [1.0, 2, 3], "y": [[1.1], [1.9], [3.2]]}
    assert gp.compile(f"data x, y; param b; target += {term}", data).ndim == 1


def test_ids_that_were_rounded(gp):
    ids = pd.Series([1300000000000000001, 1300000000000000002, None], dtype="Int64")
    text = "data id; param u[levels(factor(where(isnan(id), 0, id)))]; target += u"
    with pytest.warns(GradportWarning, match=r"IDs from id are float64.*2\^53"):
        gp.compile(text, {"id": ids})
    assert (
        gp.compile("data id; param u[levels(factor(id))]; target += u", {"id": ids[:2]}).ndim == 2
    )


def test_a_fit_prints_the_names_of_columns_and_labels(gp):
    text = "data X, sex, y; param b[cols(X)], a[levels(sex)]; y ~ normal(X @ b + a[sex], 1)"
    fit = gp.compile(text, {**TABLE, "X": TABLE[["age"]]}).fit()
    assert str(fit).splitlines()[-2:] == ["b: 0 = age", "a: 0 = F, 1 = M"]


def test_more_labels_than_a_legend_holds(gp):
    ids = [f"subject \udce9{k:06}" for k in range(20_000)]
    model = gp.compile("data g; param u[levels(g)]; target += u[g]", {"g": ids})
    assert model.axes["u"] == [ids]


def test_an_error_names_the_column_with_a_missing_value(gp):
    table = TABLE.assign(weight=[60, None, 70, None], count=pd.array([1, 0, None, 1], "Int64"))
    data = {**table, "X": table[["age", "weight"]]}
    with pytest.raises(gradport.InvalidArgument, match="column weight, at row 1 and 1 more"):
        gp.compile("data weight; param m; weight ~ normal(m, 1)", data)
    with pytest.raises(gradport.InvalidArgument, match="column count, at row 2"):
        gp.compile("data count; param m[2]; target += m[count]", data)
    model = gp.compile("data X, y; param b[2]; y ~ normal(X @ b, 1)", data)
    assert "column weight of X, at row 1" in model.evaluate(np.ones(2)).failures[0]
    with pytest.raises(gradport.InvalidArgument, match="column weight of X, at row 1"):
        model.fit()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["polars", "arrow", "pandas"])
def test_declared_orders(gp, kind):
    import polars as pl
    import pyarrow as pa

    order = ["low", "mid", "high"]
    arrow = pa.table({"g": pa.DictionaryArray.from_arrays([2, 0, 1], order, ordered=True)})
    table = {
        "polars": pl.DataFrame({"g": pl.Series(["high", "low", "mid"], dtype=pl.Enum(order))}),
        "arrow": arrow,
        "pandas": arrow.to_pandas(types_mapper=pd.ArrowDtype),
    }[kind]
    text = "data g; param u[levels(g)]; target += u; output own = u[g]"
    with pytest.warns(GradportWarning, match='column g declares.*label_order="declared"'):
        assert gp.compile(text, table).labels["g"] == sorted(order)
    assert gp.compile(text, table, label_order="sorted").labels["g"] == sorted(order)
    model = gp.compile(text, table, label_order="declared")
    assert model.labels["g"] == order
    for rows in (None, table):
        assert model.outputs(np.arange(3.0), data=rows)["own"].tolist() == [2, 0, 1]
