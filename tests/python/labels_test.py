"""Strings, labelled axes, and rows with missing values."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import gradport
from gradport import graph
from gradport._legend import labelled_names

TABLE = pd.DataFrame(
    {
        "y": [1.0, 2.0, 4.0, 8.0, 16.0],
        "age": [30, 40, 50, 60, 70],
        "dose": [20, 5, 5, 10, 20],
        "region": ["west", "north", "west", "east", "north"],
    }
)
REGIONS = ["east", "north", "west"]


def output_axes(model):
    info = model._definition.compile(model._channel)
    model._channel.transport.release([info.handle])
    return {
        output.name: ["rows" if axis.rows else list(axis.names) for axis in output.axes]
        for output in info.output_axes
    }


def test_a_string_keeps_its_meaning_on_new_rows(gp):
    text = """data region; param a[levels(region)]
              output effect = a["west"] * (region == "west") + (region != 'north')"""
    model = gp.compile(text, TABLE)
    point = {"a": [1.0, 2.0, 3.0]}
    assert_array_equal(model.outputs(point)["effect"], [4, 0, 4, 1, 0])
    assert_array_equal(model.outputs(point, data={"region": ["west", "east"]})["effect"], [4, 1])
    with pytest.raises(gradport.InvalidArgument, match="'south', a label that the model has not"):
        model.outputs(point, data={"region": ["west", "south"]})
    with pytest.raises(gradport.InvalidArgument, match='labels are "east", "north", "west"'):
        gp.compile('data region; sum(region == "West")', TABLE)


def test_no_label_reaches_a_kernel(gp):
    odd = '"); */ marker\n\\'
    model = gp.compile(
        graph.sum(graph.variable("b") * (graph.data("g") == odd)), {"g": [odd, "other", odd]}
    )
    assert model.value({"b": 2.0}) == 4
    assert "marker" not in model.explain({"b": 2.0}, source=True)["source"]


def test_axes_are_labelled_by_declaration_and_by_use(gp):
    model = gp.compile(
        """data y, X, region, dose
           g = factor(region, reference="west"); pair = interaction(region, factor(dose))
           param a[levels(g)], first[2], last[2], z[levels(pair), 2], beta[cols(X)], s, free[3]
           eta = concatenate([[0], first])[region] + concatenate([last, [0]])[region] + X @ beta
           y ~ normal(eta + a[g] + z[pair, 0], 1)
           output odds = exp(s * a); output scaled = (z @ eye(2)).T; output twice = 2 * beta
           output means = segment_mean(y, region); output fitted = eta + a[g]; output one = s
           output plain = free; output reversed = flip(a); output spread = X * beta""",
        {**TABLE, "X": TABLE[["age", "dose"]]},
    )
    pairs = ["east:10", "north:5", "north:20", "west:5", "west:20"]
    assert model.axes == {
        "a": [["west", "east", "north"]],
        "first": [["north", "west"]],
        "last": [["east", "north"]],
        "z": [pairs, None],
        "beta": [["age", "dose"]],
        "s": [],
        "free": [None],
    }
    assert output_axes(model) == {
        "odds": [["west", "east", "north"]],
        "scaled": [[], pairs],
        "twice": [["age", "dose"]],
        "means": [REGIONS],
        "fitted": ["rows"],
        "one": [],
        "plain": [[]],
        "reversed": [[]],
        "spread": ["rows", ["age", "dose"]],
    }
    assert list(labelled_names("z", (5, 2), model.axes["z"]))[1:3] == [
        "z[east:10, 1]",
        "z[north:5, 0]",
    ]


def test_a_hundred_thousand_levels_are_labelled(gp):
    ids = np.arange(100_000) * 2
    names = [f"clinic {k:06}" for k in ids]
    model = gp.compile(
        """data g, id; param u[levels(g)], v[levels(factor(id))]
           output last = u["clinic 199998"] + v[factor(id)][-1]""",
        {"g": names, "id": ids},
    )
    assert model.axes == {"u": [names], "v": [list(map(str, ids))]}
    assert model.outputs({"u": ids, "v": ids})["last"] == 2 * 199_998


def test_many_rows_of_few_ids_give_the_same_gradient(gp):
    rng = np.random.default_rng(0)
    data = {"year": rng.choice([1990, 1995, 2010], 70_000), "y": rng.normal(size=70_000)}
    text = "data year, y; g = factor(year, reference=1995); param a[levels(g)]; target += y * a[g]"
    _, gradient = gp.compile(text, data).value_and_grad(np.zeros(3))
    assert_allclose(gradient, [data["y"][data["year"] == k].sum() for k in (1995, 1990, 2010)])


def test_missing_rows_are_dropped_on_request(gp):
    data = {
        "y": [1.0, np.nan, 4.0, 8.0, 16.0, 32.0],
        "k": pd.array([0, 1, 1, None, 0, 1], "Int64"),
        "ok": [True, True, False, True, None, True],
        "g": ["b", "a", "c", "b", "c", None],
        "X": pd.DataFrame({"p": np.arange(6), "q": np.ones(6)}),
        "S": scipy.sparse.csr_array(np.eye(6)[:, :3]),
        "by_group": [10.0, 20.0],
        "unused": [np.nan] * 6,
    }
    text = """data y, k, ok, g, X, S, by_group; param a[levels(g)]
              output o = where(ok & (g == "b"), y, -y) + by_group[k] + a[g] + X[:, "p"]
              output sparse = S @ [1, 2, 3]"""
    with pytest.raises(gradport.InvalidArgument, match="g holds labels, but its element 5"):
        gp.compile(text, data)
    with pytest.warns(gradport.GradportWarning, match="dropped 4 of 6 rows .* in y, k, ok, g"):
        model = gp.compile(text, data, drop_missing=True)
    assert model.labels == {"g": ["b", "c"]}
    outputs = pickle.loads(pickle.dumps(model)).outputs({"a": [100.0, 200.0]})
    assert_allclose(outputs["o"], [1 + 10 + 100 + 0, -4 + 20 + 200 + 2])
    assert_allclose(outputs["sparse"], [1, 3])
    assert_array_equal(model._definition.in_place(outputs["sparse"]), [1, np.nan, 3, *[np.nan] * 3])

    with pytest.raises(gradport.InvalidArgument, match="every row"), pytest.warns(UserWarning):
        gp.compile("data y; sum(y)", {"y": [np.nan]}, drop_missing=True)
    with pytest.raises(gradport.InvalidArgument, match="x is on the server already"):
        gp.compile("data x, y; x + y", {**data, "x": gp.upload(np.ones(6))}, drop_missing=True)


def test_columns_that_share_labels_keep_sharing_their_codes(gp):
    games = {"home": ["a", "b", "c", "d"], "away": ["b", "c", "a", "d"], "y": [None, 1, 2, None]}
    with pytest.warns(gradport.GradportWarning, match="dropped 2 of 4"):
        model = gp.compile("data home, away, y; y", games, drop_missing=True)
    assert model.labels == {"home": ["a", "b", "c"], "away": ["a", "b", "c"]}


@pytest.mark.filterwarnings("ignore:dropped")
def test_only_outputs_by_row_get_the_dropped_rows_back(gp):
    text = """data y, age, region; param a[levels(region)]
              y ~ normal(a[region] + age, 1)
              output mean = a[region] + age
              output by_region = exp(a)
              for i in range(len(age)) { state total = 0.0; next total = total + age[i] }
              output running = total"""
    model = gp.compile(text, TABLE, drop_missing=True)
    new = pd.DataFrame({"age": [1, np.nan, 2, 3], "region": "west"})  # As many kept as regions.
    found = model.outputs({"a": np.zeros(3)}, data=new)
    assert_allclose(found["mean"], [1, np.nan, 2, 3])
    assert_allclose(found["running"], [0, np.nan, 1, 3])
    assert_allclose(found["by_region"], [1, 1, 1])
