"""Models of five fields go from a file to a fit, which must be a maximum of the target in NumPy."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

from examples import fields

pytestmark = pytest.mark.slow


@pytest.fixture
def command(server, root, tmp_path):
    def run(verb, name, table, *flags):
        pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
        words = ["gradport", verb, root / f"examples/{name}.gp", "--inputs", "table.csv", *flags]
        words += ["--server", server, "--json"]
        output = subprocess.check_output(words, cwd=tmp_path, text=True)
        (tmp_path / f"{verb}.json").write_text(output)
        return json.loads(output)

    return run


@pytest.mark.parametrize("name", ["abundance", "ratings", "nested_logit", "network"])
def test_from_a_file_to_a_fit(command, name):
    table = getattr(fields, f"{name}_table")()
    fit = command("fit", name, table)
    assert (fit["converged"], fit["warnings"]) == (True, [])

    def target(steps):
        point = {key: np.add(value, steps[key]) for key, value in fit["estimate"].items()}
        return getattr(fields, f"{name}_target")(table, **point)

    assert target(dict.fromkeys(fit["estimate"], 0)) == pytest.approx(fit["value"], rel=1e-12)
    random = np.random.default_rng(0)
    for _ in range(3):
        errors = fit["std_error"].items()
        step = {key: 1e-4 * random.normal(0, error) for key, error in errors}
        up, down = target(step), target({key: -value for key, value in step.items()})
        assert max(up, down) < fit["value"]


def test_subjects_effects_are_integrated_out_of_a_dosing_model(command):
    table = fields.oral_dose_table()
    fit = command("fit", "oral_dose", table, "--integrate", "z")
    assert (fit["converged"], fit["warnings"]) == (True, [])
    marginal, slopes = fields.oral_dose_marginal(table, **fit["estimate"])
    assert fit["value"] == pytest.approx(marginal, abs=1e-5)
    assert np.abs(slopes).max() < 1e-5
    simulated = {"log_ke": np.log(0.085), "log_ka": 0.5, "omega_ka": 0.6, "sigma": 0.7}
    for name, truth in simulated.items():
        assert abs(fit["estimate"][name] - truth) < 3 * fit["std_error"][name], name


def test_a_choice_model_predicts_a_new_choice_set(command, gp, root):
    table = fields.nested_logit_table()
    table["trip"] = np.char.add("trip ", table["trip"].astype(str))
    fit = command("fit", "nested_logit", table, "--inputs", "constant=0", "--inputs", "lambda=0.5")
    trip = {
        "trip": ["new"] * 3,
        "mode": ["bus", "car", "train"],
        "nest": ["public", "private", "public"],
        "cost": [20.0, 50, 35],
        "time": [200, 90, 120],
    }
    at = fit["estimate"]
    utility = np.take(at["constant"], [0, 1, 3]) + at["per_cost"] * np.array(trip["cost"])
    utility += at["per_time"] * np.array(trip["time"])
    expected = np.exp(fields.log_shares(utility, trip["nest"], at["lambda"]))

    predicted = command("predict", "nested_logit", trip, "--inputs", "fit.json")
    assert predicted["outputs"]["probability"] == pytest.approx(expected, rel=1e-12)
    model = gp.compile((root / "examples/nested_logit.gp").read_text(), table)
    assert model.outputs(at, data=trip)["probability"] == pytest.approx(expected, rel=1e-12)
