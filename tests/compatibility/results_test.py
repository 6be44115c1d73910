"""What the first release with formulas and sampling wrote still opens, and is still written so.

The folder results/ is never written again. Each test has the command that wrote its file.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

FORMULA = "y ~ ns(x, 2) + arm + (x | id)"


@pytest.fixture
def run(tmp_path, monkeypatch, programs):
    shutil.copytree(Path(__file__).with_name("results"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda words, *more: subprocess.check_output(["gradport", *words.split(), *more])


def test_a_fit_with_splines_slopes_and_a_dropped_row_predicts(run, server):
    run("predict --inputs fit.json --inputs new.csv --out today.csv --server", server)
    today, stored = pd.read_csv("today.csv"), pd.read_csv("predicted.csv")
    assert_allclose(today[stored.columns], stored, rtol=1e-9)


@pytest.mark.slow
def test_a_fit_has_every_key_that_it_had(run, server):
    today = json.loads(run("fit --inputs table.csv --json --server", server, "--formula", FORMULA))
    stored = json.loads(Path("fit.json").read_text())
    assert stored.keys() <= today.keys()
    for name, row in stored["coefficients"].items():
        assert today["coefficients"][name] == pytest.approx(row, rel=1e-4)
    for key in "value", "aic", "rows", "dropped_rows", "sigma", "group_sd", "group_correlation":
        assert today[key] == pytest.approx(stored[key], rel=1e-4)


def test_a_bootstrap_of_clusters_goes_on(run):
    stored = np.load("run/shard-0-of-2/outputs.npy")
    job = "batch means.gp --inputs table.csv --drop-missing --bootstraps 4 --weights w --cluster id"
    run(job, "--output", "gap", "--out", "run", "--shard", "1/2")
    run("batch merge run")
    gaps = np.load("run/outputs.npy")
    assert_array_equal(gaps[:2], stored)
    assert_allclose(gaps, np.diff(np.load("run/estimates.npy")))
    summary = json.loads(Path("run/job.json").read_text())["summary"]
    assert summary["gap"]["mean"] == pytest.approx(gaps.mean())


def test_files_of_draws_keep_their_columns_and_settings(run, server):
    sample = "sample draws.gp --inputs x.json --chains 1 --warmup 20 --draws 4 --output twice"
    run(sample, "--log-likelihood", "--predictive", "--out", "today", "--server", server)
    today, stored = Path("today/chain_1.csv"), Path("chain_1.csv")

    def settings(path):
        lines = path.read_text().splitlines()
        return {line.partition("=")[0] for line in lines if line.startswith("#")}

    assert settings(stored) <= settings(today)
    assert list(pd.read_csv(today, comment="#")) == list(pd.read_csv(stored, comment="#"))
