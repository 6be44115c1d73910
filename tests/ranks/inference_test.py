"""Fits, draws and jobs on sharded data."""

import json
import os
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest

import gradport
from bench.mpi import group_of
from operations.lab import eventually
from ranks.agreement_test import REGRESSION
from ranks.models import assert_agree, table

MIXED = """
    data x, count, g, id
    param a, b, sd <lower=0>, spread <lower=0>, u[levels(g)], v[levels(factor(id))]
    u ~ normal(0, sd)
    v ~ normal(0, spread)
    count ~ poisson_log(a + b * x + u[g] + v[factor(id)])
"""


def clustered(rows=1500):
    """Every group has rows on every rank."""
    random = np.random.default_rng(0)
    x, g, other = (
        random.normal(size=rows),
        random.integers(0, 30, rows),
        random.integers(0, 8, rows),
    )
    eta = 0.5 + 0.3 * x + random.normal(0, 0.5, 30)[g] + random.normal(0, 0.3, 8)[other]
    return {"x": x, "count": random.poisson(np.exp(eta)), "g": g, "id": 7 * other}


def test_a_fit_agrees(gp, ranks):
    data = table(1000)
    expected = gp.compile(REGRESSION, data).fit()
    found = ranks.compile(REGRESSION, data, shard=["X", "y"]).fit()
    assert found.converged
    assert_agree(found.estimate, expected.estimate, 1e-7)
    assert_agree(found.std_error, expected.std_error, 1e-7)


@pytest.mark.slow
def test_robust_errors_and_predictions_agree(gp, ranks):
    data = table(1000)

    def results(connection):
        model = connection.compile(REGRESSION, data, shard=["X", "y"])
        fit = model.fit(cluster=data["id"], outputs=["fitted"])
        return fit.std_error | {"rows": fit.output_std_error["fitted"]}

    assert_agree(results(ranks), results(gp), 1e-7)


@pytest.mark.slow
def test_draws_have_the_exact_posterior(ranks):
    data = table(1000)
    text = "data X, y; param b[3]; y ~ normal(X @ b, 1)"
    found = ranks.compile(text, data, shard=["X", "y"]).sample(warmup=200, draws=500, seed=1)
    covariance = np.linalg.inv(data["X"].T @ data["X"])
    errors = np.sqrt(np.diag(covariance))
    draws = found.draws["b"].reshape(-1, 3)
    assert np.all(np.abs(draws.mean(0) - covariance @ data["X"].T @ data["y"]) < 0.15 * errors)
    np.testing.assert_allclose(draws.std(0), errors, rtol=0.1)


@pytest.mark.slow
def test_effects_are_integrated_out_wherever_their_rows_lie(gp, ranks):
    data, point = clustered(), np.array([0.4, 0.2, -0.5, -1.0])

    def marginal(connection):
        model = connection.compile(MIXED, data, shard=list(data), integrate=["u", "v"])
        return dict(zip(["value", "gradient"], model.value_and_grad(point), strict=True))

    assert_agree(marginal(ranks), marginal(gp), 1e-9)


@pytest.mark.slow
def test_the_command_fits_a_formula(server, group, tmp_path):
    pd.DataFrame(clustered()).to_csv(tmp_path / "table.csv", index=False)

    def fit(address):
        command = ["gradport", "fit", "--formula", "count ~ x + (1 | g)", "--family", "poisson"]
        command += ["--inputs", tmp_path / "table.csv", "--shard-rows", "count,x,g", "--json"]
        return json.loads(subprocess.check_output([*command, "--server", address]))

    found, expected = fit(group.address), fit(server)
    assert found["value"] == pytest.approx(expected["value"], rel=1e-10)
    assert found["group_sd"] == pytest.approx(expected["group_sd"], rel=1e-5)


@pytest.mark.slow
def test_after_a_rank_dies_clients_upload_again_and_jobs_resume(tmp_path):
    data = table(3000)
    points = np.random.default_rng(0).normal(0, 0.3, (4000, 4))
    flags = ["--state-dir", tmp_path / "state", "--listen", f"unix:{tmp_path}/socket"]
    with group_of(2, *flags) as group:
        connection = gradport.connect(group.address)
        model = connection.compile(REGRESSION, data, shard=["X", "y"])
        value = model.value(points[0])
        job = model.submit_points(points, chunk_size=4)
        eventually(lambda: job.status()["finished_items"] > 0)
        assert job.status()["finished_items"] < len(points)
        os.kill(group.pids()[1], signal.SIGKILL)
    assert group.launcher.returncode != 0

    with group_of(2, *flags), connection:
        resumed = job.wait()
        assert all(rank["device_bytes"] > 0 for rank in connection.info()["ranks"])
        assert model.value(points[0]) == value
        whole = model.submit_points(points, chunk_size=4, request_id="again").wait()
    np.testing.assert_array_equal(resumed["gradients"], whole["gradients"])
