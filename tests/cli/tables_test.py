"""From a table to a model and on to new rows: labels, missing values and formulas."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gradport

NAMES = {"y": "the y", "x": 'x.1 "cm"', "g": "tick`and\nline", "h": "T"}
LABELS = ['"; target += 1 #', "a\\b`", "two\nlines", "é 'ü'"]
FORMULA = '`the y` ~ `x.1 "cm"` + `tick\\`and\nline` + T'


def estimates(fit):
    return {name: row["estimate"] for name, row in fit["coefficients"].items()}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "y": rng.normal(size=60),
            "x": rng.normal(size=60),
            "g": rng.choice(LABELS, 60),
            "h": pd.array(rng.random(60) < 0.5, "boolean"),
        }
    )
    frame.loc[3, "x"] = frame.loc[5, "g"] = frame.loc[8, "h"] = None
    frame.loc[3, "g"] = "only in a dropped row"
    return frame


@pytest.fixture(scope="module")
def expected(table):
    """R's names, with the estimates of statsmodels, and its predictions for every row."""
    complete = table.dropna().astype({"h": bool})
    fit = smf.ols("y ~ g + h + x", complete).fit()
    names = ["(Intercept)", *(f"`tick\\`and\\nline`{label}" for label in LABELS[1:])]
    names += ["TTRUE", '`x.1 "cm"`']
    return dict(zip(names, fit.params, strict=True)), fit.predict(complete).reindex(table.index)


def test_a_written_model_drops_rows_on_request(cli, report):
    Path("t.csv").write_text("y,g\n1,a\n3,a\nNA,b\n7,c\n9,c\n5,\n")
    text = 'data y, g; param a[levels(g)]; y ~ normal(a[g], 1); output m = a[g] + (g == "c")'
    model = ["-e", text, "--inputs", "t.csv"]
    assert "--drop-missing leaves out" in cli("fit", *model).stderr
    result = cli("fit", *model, "--drop-missing", "--json")
    assert "dropped 2 of 6 rows" in result.stderr
    fit = json.loads(result.stdout)
    assert (fit["dropped_rows"], fit["labels"]) == (2, {"g": ["a", "c"]})
    assert_allclose(fit["estimate"]["a"], [2, 8])

    Path("fit.json").write_text(result.stdout)
    Path("new.csv").write_text("g\nc\nNA\nc\n")
    predicted = report("predict", "--inputs", "fit.json", "--inputs", "new.csv")["outputs"]["m"]
    assert_allclose(np.array(predicted, float), [9, np.nan, 9])


def test_any_names_and_labels_stay_text(cli, report, server, table, expected):
    table.rename(columns=NAMES).to_csv("t.csv", index=False)
    fit = report("fit", "--formula", FORMULA, "--inputs", "t.csv")
    assert (fit["rows"], fit["dropped_rows"]) == (57, 3)
    assert estimates(fit) == pytest.approx(expected[0], rel=1e-6)

    Path("model.gp").write_text(cli("formula", FORMULA, "--inputs", "t.csv").stdout)
    written = report("fit", "model.gp", "--inputs", "t.csv", "--drop-missing")
    assert_allclose(written["value"], fit["value"], rtol=1e-12)

    # A pipe can be read only once.
    table.drop(index=3).rename(columns=NAMES).drop(columns="the y").to_csv("new.csv", index=False)
    command = ["gradport", "predict", "--json", "--server", server]
    command += ["--inputs", "/dev/stdin", "--inputs", "new.csv"]
    result = subprocess.run(command, input=json.dumps(fit), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    predicted = json.loads(result.stdout)["outputs"][fit["formula"]["response_output"]]
    assert_allclose(np.array(predicted, float), expected[1].drop(index=3), atol=1e-6)

    Path("fit.json").write_text(json.dumps(fit))
    refusal = cli("predict", "--inputs", "fit.json", "--inputs", "t.csv").stderr
    assert '"only in a dropped row" is a label that the fit has not seen' in refusal


def test_they_stay_text_in_python(gp, table, expected):
    with pytest.warns(gradport.GradportWarning, match="dropped 3 of 60 rows"):
        model = gp.formula(FORMULA, table.rename(columns=NAMES))
    model = pickle.loads(pickle.dumps(model))
    assert estimates(model.fit()) == pytest.approx(expected[0], rel=1e-6)
    assert model.text.count("target += 1") == model.text.count('"\\"; target += 1 #"')


@pytest.fixture(scope="module")
def schools():
    """Rooms are numbered within each school."""
    rng = np.random.default_rng(1)
    school, room = np.repeat(np.arange(6), 24), np.tile(np.repeat([1, 2, 3], 8), 6)
    effects = rng.normal(size=6)[school] + rng.normal(size=(6, 4))[school, room]
    return pd.DataFrame(
        {
            "y": effects + rng.normal(size=144),
            "year": pd.Categorical(np.tile([2020, 1999], 72), [2020, 1999, 1900]),
            "school": np.array(list("ABCDEF"))[school],
            "room": room,
        }
    )


@pytest.mark.slow
def test_nested_groups_keep_their_effects_on_new_rows(gp, cli, report, schools):
    formula = "y ~ year + (1 | school/room)"
    model = gp.formula(formula, schools)
    fit = model.fit()
    assert list(fit["coefficients"]) == ["(Intercept)", "year1999"]
    mean = fit["coefficients"]["(Intercept)"]["estimate"]
    output = model._definition.formula.link_output
    fitted = fit.predict(schools).outputs[output]

    new = pd.DataFrame(
        {"year": 2020, "school": ["F", "B", "F", "new", None], "room": [3, 1, 9, 1, 1]}
    )
    with pytest.warns(gradport.GradportWarning, match="dropped 1 of 5 rows"):
        predicted = fit.predict(new).outputs[output]
    assert_allclose(predicted[:2], fitted[[136, 24]], rtol=1e-12)
    assert_allclose(predicted[3:], [mean, np.nan], rtol=1e-9)
    assert abs(predicted[2] - predicted[0]) > 1e-3 < abs(predicted[2] - mean)
    with pytest.raises(gradport.InvalidArgument, match="is 1900, a label that the model has not"):
        fit.predict(new[:2].assign(year=1900))

    schools.to_csv("t.csv", index=False)
    new.to_csv("new.csv", index=False)
    formula = formula.replace("year", "factor(year)")
    Path("fit.json").write_text(
        json.dumps(report("fit", "--formula", formula, "--inputs", "t.csv"))
    )
    inputs = ["--inputs", "fit.json", "--inputs", "new.csv"]
    ours = report("predict", *inputs)["outputs"][output]
    assert_allclose(np.array(ours, float), predicted, atol=1e-5)
    new.assign(year=1900).to_csv("new.csv", index=False)
    assert "1900" in cli("predict", *inputs).stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Take more draws")
def test_a_formula_is_sampled_under_priors_after_the_server_forgets(gp, schools, capsys):
    model = gp.formula("y ~ 1 + (1 | school)", schools)
    copy = pickle.loads(pickle.dumps(model))
    model.release()
    found = copy.sample(chains=2, warmup=200, draws=200, seed=1)
    assert "Default priors:\n  " in capsys.readouterr().out
    assert any(draws.shape == (2, 200, 6) for draws in found.draws.values())
    assert copy.ndim == 3
