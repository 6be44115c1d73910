"""Formulas through the server, and their fits against R's."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest


def test_the_printed_text_is_the_same_model(server, tmp_path):
    def run(*arguments):
        command = ["gradport", *arguments, "--inputs", tmp_path / "t.csv", "--server", server]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"y": rng.normal(size=40), "net pay": rng.uniform(1, 9, 40), "g": ['a "b"', "c\nd"] * 20}
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    formula = "y ~ log(`net pay`) * g + I(g != 'c\\nd')"
    fit = json.loads(run("fit", "--formula", formula, "--json"))

    x, second = np.log(table["net pay"]), table["g"] == "c\nd"
    X = np.column_stack([np.ones(40), x, second, x * second])
    expected, [squares], *_ = np.linalg.lstsq(X, table["y"], rcond=None)
    names = ["(Intercept)", "log(`net pay`)", "gc\nd", "log(`net pay`):gc\nd"]
    estimates = {name: row["estimate"] for name, row in fit["coefficients"].items()}
    assert estimates == pytest.approx(dict(zip(names, expected, strict=True)), abs=1e-7)
    assert fit["value"] == pytest.approx(-20 * (np.log(2 * np.pi * squares / 40) + 1), abs=1e-9)

    (tmp_path / "m.gp").write_text(run("formula", formula))
    again = json.loads(run("fit", tmp_path / "m.gp", "--json"))
    assert again["value"] == pytest.approx(fit["value"], abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("family", "name"), [("student", "df"), ("nbinom2", "dispersion")])
def test_an_infinite_estimate_is_called_so(gp, family, name):
    """The counts have lighter tails than a normal, and vary less than Poisson's."""
    table = pd.DataFrame({"y": [1, 2, 2, 3, 3, 4] * 10})
    with pytest.warns(UserWarning, match=f"the estimate of {name} is infinite"):
        assert gp.formula("y ~ 1", data=table, family=family).fit().converged


@pytest.mark.slow
def test_correlated_slopes_do_not_depend_on_the_units(gp):
    rng = np.random.default_rng(2)
    g, x = np.repeat(np.arange(18), 10), np.tile(np.arange(10.0), 18)
    y = rng.normal(size=18)[g] + rng.normal(0, 0.2, 18)[g] * x + rng.normal(size=180)
    plain, moved = (
        gp.formula("y ~ x + (x | g)", data=pd.DataFrame(columns | {"g": g})).fit()
        for columns in ({"y": y, "x": x}, {"y": 1e4 * y, "x": x + 2000})
    )
    assert moved.value + 180 * np.log(1e4) == pytest.approx(plain.value, abs=1e-6)
    assert moved.group_sd["g:x"] == pytest.approx(1e4 * plain.group_sd["g:x"], rel=1e-4)


@pytest.fixture(scope="module")
def from_r(root):
    """The table, and each fit as the lines that reference.R prints of it."""
    command = ["Rscript", root / "tests/formula/reference.R", "with groups"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    types = {
        "numeric": float,
        "integer": int,
        "logical": lambda text: text == "1",
        "character": str,
    }
    columns, cases = {}, []
    for keyword, name, *values in (line.split("\t") for line in printed.splitlines()):
        if keyword == "column":
            columns[name] = list(map(types[values[0]], values[1:]))
        elif keyword == "case":
            keys = ["family", "link", "case_weights", "zero_inflation", "dispersion"]
            options = dict(zip(keys, values, strict=False))
            cases.append({"formula": name, "options": options, "estimate": {}, "error": {}})
        elif keyword in ("estimate", "error"):
            cases[-1][keyword][name] = float(values[0])
        elif keyword == "log_likelihood":
            cases[-1]["value"] = float(name)
    return pd.DataFrame(columns), [case for case in cases if "value" in case]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:these coefficients are left out")
@pytest.mark.parametrize(
    "family",
    ["gaussian", "binomial", "poisson", "nbinom2", "gamma", "beta", "student", "ordinal", "cox"],
)
def test_fits_are_those_of_r(gp, from_r, family):
    table, all_cases = from_r
    cases = [case for case in all_cases if (case["options"]["family"] or "cox") == family]
    assert cases
    for case in cases:
        with gp.formula(case["formula"], data=table, **case["options"]) as model:
            fit = model.fit()
        assert fit.converged, case
        assert fit.value == pytest.approx(case["value"], abs=1e-6), case
        found = {name: row["estimate"] for name, row in fit.coefficients.items()}
        for name in case["estimate"].keys() & {"sigma", "dispersion", "shape", "df"}:
            found[name] = fit.estimate[name]
        # R's optimisers stop this early.
        assert found == pytest.approx(case["estimate"], rel=1e-4, abs=1e-4), case
        errors = {name: fit.coefficients[name]["std_error"] for name in case["error"]}
        assert errors == pytest.approx(case["error"], rel=1e-3), case
