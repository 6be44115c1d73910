"""A formula is sampled with its group effects, under default priors."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from draws.sites import DATA, SHORT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::gradport.SampleWarning")]

FORMULA = "y ~ x + (1 + x | site)"
TABLE = pd.DataFrame(DATA).assign(x=lambda table: table["x"].mask(table.index == 3))


@pytest.mark.filterwarnings("ignore:.*missing")
def test_python_and_the_command_agree(gp, server, tmp_path, capsys):
    with gp.formula(FORMULA, data=TABLE) as model:
        found = model.sample(**SHORT)
        new = pd.DataFrame({"x": [0.0, 1.0], "site": "west", "y": np.nan})
        ahead = found.generate(predictive=True, data=new).predictive["y"]
    assert "Default priors" in capsys.readouterr().out
    assert_allclose(ahead.mean(axis=(0, 1)), [2, 4], atol=0.6)

    TABLE.to_csv(tmp_path / "table.csv", index=False)
    command = ["gradport", "sample", "--formula", FORMULA, "--inputs", tmp_path / "table.csv"]
    command += [f"--{key}={value}" for key, value in SHORT.items()]
    report = json.loads(subprocess.check_output([*command, "--json", "--server", server]))
    assert list(report["mean"]) == list(found.mean)
    assert report["dropped_rows"] == 1
    assert report["priors"]
    assert report["coefficients"]["x"]["mean"] == pytest.approx(2, abs=0.5)
    assert report["sigma"]["mean"] == pytest.approx(found.mean["sigma"], abs=0.02)
    assert list(report["group_correlation"]) == ["site:(Intercept),x"]

    spreads = ["sd(site:(Intercept))", "sd(site:x)", "cor(site:(Intercept),x)", "sigma"]
    assert list(found.summary().index) == ["(Intercept)", "x", *spreads]
    assert found.summary()["mean"]["sd(site:x)"] == found.mean["sd_site"][1]
    shown = subprocess.check_output([*command, "--server", server], text=True).splitlines()
    assert [line.split()[0] for line in shown[1:7]] == list(found.summary().index)
    assert shown[7] in str(found).splitlines() and "z_site" in shown[7]


@pytest.mark.filterwarnings("ignore:.*on a bound")
def test_a_fit_whose_deviation_is_zero_starts_chains_and_another_fit(gp):
    table = pd.DataFrame({"y": np.tile([0.0, 1, 3, 4], 5), "site": np.repeat(list("abcde"), 4)})
    with gp.formula("y ~ 1 + (1 | site)", data=table) as model:
        fit = model.fit()
        assert fit.estimate["sd_site"] == 0
        again = model.fit({name: fit.estimate[name] for name in model.shapes})
        found = model.sample(fit, **SHORT)
    assert again.value == pytest.approx(fit.value, abs=1e-7)
    assert found.mean["Intercept"] == pytest.approx(2, abs=0.2)
