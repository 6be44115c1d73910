"""A bootstrap's results come back named, with intervals."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gradport

TEXT = """data y, region, w; param m[levels(region)]
          output ratio = exp(m[2] - m[0]); target += w * poisson_log_lpmf(y, m[region])"""
NAMES = ["m[east]", "m[north]", "m[west]", "ratio"]


@pytest.fixture(scope="module")
def private(programs):
    with gradport.connect() as connection:
        yield connection


@pytest.fixture(scope="module")
def results(private, visits):
    model = private.compile(TEXT, data=visits.assign(w=1.0))
    return model.submit_fits(bootstraps=20, weights="w", outputs=["ratio"], seed=4).wait()


def test_in_python(results):
    m, ratio = results.estimates["m"], results.outputs["ratio"]
    assert m.shape == (20, 3)
    assert_allclose(ratio, np.exp(m[:, 2] - m[:, 0]), rtol=1e-12)
    assert list(results.to_frame()) == list(results.summary().index) == NAMES
    expected = [ratio.mean(), ratio.std(ddof=1), *np.quantile(ratio, [0.1, 0.9])]
    assert_allclose(results.summary(0.8).loc["ratio"], expected)
    assert "20 of 20 fits" in str(results) and "m[north]" in str(results)


@pytest.mark.slow
def test_merged_shards_have_the_same_summary(results, visits, tmp_path):
    def gradport_batch(*flags):
        return subprocess.check_output(["gradport", "batch", *flags], cwd=tmp_path, text=True)

    visits.to_csv(tmp_path / "t.csv")
    flags = (
        "--inputs t.csv --bootstraps 20 --weights w --output ratio --seed 4 --level 0.8 --out run"
    )
    for shard in "0/2", "1/2":
        gradport_batch("-e", TEXT, *flags.split(), "--shard", shard)
    assert "m[north]" in gradport_batch("merge", "run")
    summary = pd.DataFrame(json.loads((tmp_path / "run/job.json").read_text())["summary"]).T
    assert list(summary.index) == NAMES
    assert_allclose(summary, results.summary(0.8), rtol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [None, "clinic"])
def test_a_formula_needs_no_weights(private, visits, cluster):
    model = private.formula("y ~ age", data=visits, family="poisson")
    ids = visits[cluster] if cluster else None
    found = model.submit_fits(bootstraps=200, cluster=ids).wait().summary()
    robust = model.fit(robust=True, cluster=ids).to_frame()
    assert_allclose(found.loc[robust.index, "std_error"], robust["std_error"], rtol=0.2)


@pytest.mark.slow
def test_folds_of_a_cox_formula_leave_the_risk_sets_too(private, visits):
    rows = visits.head(40).assign(time=np.arange(40.0) % 13 + 1, event=lambda t: t["y"] > 0)
    halves = np.arange(40) % 2
    job = private.formula("Surv(time, event) ~ age", data=rows).submit_fits(folds=2, cluster=halves)
    expected = [
        smf.phreg("time ~ age", half, status=half["event"], ties="efron").fit().params[0]
        for _, half in rows.groupby(halves)
    ]
    assert_allclose(sorted(job.wait().to_frame()["age"]), sorted(expected), rtol=1e-6)


@pytest.mark.slow
def test_any_client_fetches_a_formula_under_its_names(private, visits, tmp_path):
    job = private.formula("y ~ age", data=visits).submit_fits(bootstraps=10)
    job.wait()
    summary = private.job(job.id).fetch().summary(0.8)
    assert sorted(summary.index) == ["(Intercept)", "age", "sigma"]
    command = ["gradport", "jobs", "fetch", job.id, "--server", private.address, "--json"]
    report = json.loads(subprocess.check_output([*command, "--level", "0.8", "--out", tmp_path]))
    assert_allclose(pd.DataFrame(report["summary"]).T.loc[summary.index], summary, rtol=1e-9)
