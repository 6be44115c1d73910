"""What version 0.1.0 has stored opens whole. The folder of that name is never written again.

state/   A server's state folder. The tenant `default` has a finished job of points, a finished one
         of folds, and one that the server was killed in. The tenant `ann` has one job.
run/     A batch of two shards, the first of them finished.
fit.json The result of a fit whose table has labels.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import gradport
from jobs.keeper import TEXT, Keeper

X = np.arange(40.0) % 7


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def grid(count):
    return np.linspace([0, -1], [5, 1], count)


def assert_right(results, count):
    mu, scale = grid(count)[:, :1], np.exp(grid(count)[:, 1:])
    z = (X - mu) / scale
    assert_allclose(results["values"], stats.norm.logpdf(X, mu, scale).sum(1), rtol=1e-12)
    expected = np.c_[(z / scale).sum(1), (z * z - 1).sum(1)]
    assert_allclose(results["gradients"], expected, rtol=1e-12, atol=1e-11)


def test_a_state_folder(stored):
    with Keeper(stored) as keeper:
        jobs = {job["request_id"]: keeper.gp.job(job["id"]) for job in keeper.gp.jobs()}
        assert list(jobs) == ["points", "folds", "killed"]
        assert_right(jobs["points"].fetch(), 10)
        folds = jobs["folds"].fetch()
        assert folds["outcomes"].tolist() == [1, 1]
        assert folds["estimates"][:, 0].mean() == pytest.approx(X.mean())
        assert_right(jobs["killed"].wait(), 600)

        model = keeper.gp.compile(TEXT, {"x": X, "w": np.ones(40)})
        assert model.submit_points(grid(10), request_id="points").id == jobs["points"].id

        (stored / "tokens").write_text("ann 0123456789abcdef")
        keeper.restart("--token-file", stored / "tokens")
        with gradport.connect(keeper.address, token="0123456789abcdef") as ann:
            (job,) = ann.jobs()
            assert_right(ann.job(job["id"]).fetch(), 4)


def test_a_batch_that_is_half_done(stored):
    job = ["-e", TEXT, "--inputs", "data.json", "--points", "points.npy", "--out", "run"]
    subprocess.run(["gradport", "batch", *job, "--shard", "1/2"], check=True)
    subprocess.run(["gradport", "batch", "merge", "run"], check=True)
    assert_right({name: np.load(f"run/{name}.npy") for name in ("values", "gradients")}, 32)


def test_a_fit_still_predicts(stored, server):
    Path("new.csv").write_text("town,id\nwest,30\neast,10\n")
    command = ["gradport", "predict", "means.gp", "--inputs", "fit.json", "--inputs", "new.csv"]
    printed = subprocess.check_output([*command, "--json", "--server", server])
    assert json.loads(printed)["outputs"]["mean"] == pytest.approx([5 + 2, 1 + 0])
