"""A job that samples gives the draws of a call, whatever happens to it on the way."""

import json
import os
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradport
from jobs.keeper import DATA, TEXT, X, await_progress, bits, flip_a_bit

pytestmark = pytest.mark.filterwarnings("ignore::gradport.SampleWarning")


def test_a_job_has_the_draws_and_the_summary_of_a_call(keeper):
    text = """
        data x, k, g; param mu[levels(g)], s <lower=0>; x ~ normal(mu[g], s); k ~ poisson(s)
        output cv = s / mu; output high = mu > 3; output count = sum(high)"""
    model = keeper.gp.compile(text, {"x": X[:6], "k": [2, 0], "g": ["north", "south"] * 3})
    options = {"chains": 3, "warmup": 100, "draws": 142, "thin": 2, "seed": 4, "max_tree_depth": 2}
    options |= {"outputs": ["cv", "high", "count"], "log_likelihood": True, "predictive": True}
    job = model.submit_sample({"s": 2.0}, **options)
    stored, direct = model.posterior(job), model.sample({"s": 2.0}, **options)
    assert job.fetch()["draws"].shape == (71, 3, 3)
    for group in "draws", "stats", "log_likelihood", "predictive", "observed", "r_hat":
        assert stored[group].keys() == direct[group].keys()
        for name, array in direct[group].items():
            assert_array_equal(stored[group][name], array, strict=True)
    assert (stored.draws["high"].dtype, stored.predictive["k"].dtype) == (bool, np.int64)
    assert_array_equal(stored.generate(predictive=True).predictive["x"], direct.predictive["x"])
    assert stored.warnings == direct.warnings  # They count the draws that thinning dropped.
    assert any("max_tree_depth of 2" in warning for warning in stored.warnings)
    assert not list(keeper.jobs_folder.rglob("checkpoint*"))


def test_a_job_repeats_the_warnings_of_its_start(keeper):
    job = keeper.model.submit_sample(chains=2, warmup=0, draws=4, chain_starts=[[3, 0], [3, -800]])
    assert any("took another chain's" in each for each in keeper.model.posterior(job).warnings)


def test_kills_in_warm_up_and_after_it_change_no_bit(keeper):
    job = keeper.model.submit_sample(warmup=1500, draws=10**6, seed=1)
    checkpoint = keeper.jobs_folder / "results" / job.id / "checkpoint"
    older = None
    for _ in range(4):  # More than a job that made no progress would survive.
        while not checkpoint.exists() or checkpoint.read_bytes() == older:
            time.sleep(0.002)
        keeper.stop()
        older = checkpoint.read_bytes()
        keeper.start()

    for spoil in (lambda _: None, lambda file: file.write_bytes(older), flip_a_bit):
        await_progress(job, beyond=job.status()["finished_items"])
        keeper.stop()
        spoil(checkpoint)
        keeper.start()
    await_progress(job, beyond=job.status()["finished_items"])
    finished = job.cancel()["finished_items"]
    flip_a_bit(checkpoint.with_name("lp"))
    os.remove(checkpoint.with_name("energy"))
    expected = bits(keeper.model.submit_sample(warmup=1500, draws=finished, seed=1))
    assert {name: array.tobytes() for name, array in job.fetch().items()} == expected


def test_a_cancelled_job_keeps_its_draws(keeper):
    job = keeper.model.submit_sample(warmup=100, draws=10**6)
    await_progress(job)
    finished = job.cancel()["finished_items"]
    found = keeper.model.posterior(job)
    assert found.draws["mu"].shape == (4, finished)
    assert not found.complete
    assert found.mean["mu"] == pytest.approx(found.draws["mu"].mean())


def test_what_a_job_cannot_do_is_refused(keeper):
    with pytest.raises(gradport.ResourceExhausted, match="--job-quota"):
        keeper.model.submit_sample(draws=10**10)
    with pytest.raises(gradport.InvalidArgument, match="the start of `s`|at the start"):
        keeper.model.submit_sample({"s": -1.0})
    with pytest.raises(gradport.InvalidArgument, match="does not sample"):
        keeper.model.posterior(keeper.model.submit_points(np.zeros((1, 2))))


def test_the_commands(keeper, tmp_path, monkeypatch):
    def run(*arguments):
        command = ["gradport", *arguments, "--server", keeper.address]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.json").write_text(json.dumps({k: v.tolist() for k, v in DATA.items()}))
    flags = ["-e", TEXT, "--inputs", "data.json", "--warmup", "100", "--draws", "40", "--keep", "s"]
    direct = json.loads(run("sample", *flags, "--json").stdout)
    job = run("jobs", "submit", "--sample", *flags).stdout.strip()
    assert run("jobs", "watch", job).returncode == 0
    for folder, command in {
        "a": ["jobs", "fetch", job],
        "b": ["batch", "--sample", *flags],
    }.items():
        assert "effective sample size is below 400" in run(*command, "--out", folder).stderr
        assert np.load(f"{folder}/draws.npy").shape == (40, 4, 1)
        summary = json.loads((tmp_path / folder / "job.json").read_text())["posterior"]
        assert summary == {key: direct[key] for key in summary}
        assert {"mean", "r_hat", "warnings", "chains"} <= summary.keys()
    assert "no shards" in run("batch", "--sample", *flags, "--out", "c", "--shard", "0/2").stderr
