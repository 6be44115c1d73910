"""Errors and predictions where effects are integrated out. Normal models have closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gradport

# The effects of `g` are centred on a parameter, and cross those of `h`.
TEXT = """
data y, x, g, h
param mu, b, tau <lower=0>, s <lower=0>
param u[levels(g)], z[levels(factor(h))]
u ~ normal(mu, tau)
z ~ normal(0, 1)
output mean = u[g] + 0.5 * z[factor(h)] + b * x
output total = sum(u)
y ~ normal(mean, s)
"""
GROUPS, OTHERS, ROWS = 120, 5, 500


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(3)
    g, h, x = np.arange(ROWS) % GROUPS, random.integers(OTHERS, size=ROWS), random.normal(size=ROWS)
    y = random.normal(20, 2, GROUPS)[g] + random.normal(0, 0.5, OTHERS)[h] + x
    labels = [f"g{k:03}" for k in g]
    return pd.DataFrame({"y": y + random.normal(size=ROWS), "x": x, "g": labels, "h": 10 * h})


@pytest.fixture(scope="module")
def fit(gp, table):
    return gp.compile(TEXT, data=table, integrate=["u", "z"]).fit(outputs=["mean", "total"])


def design(rows):
    """The mean's slopes in the effects. A new group has none."""
    of_g = rows["g"].to_numpy(str)[:, None] == [f"g{k:03}" for k in range(GROUPS)]
    return np.c_[of_g, 0.5 * (rows["h"].to_numpy()[:, None] == 10 * np.arange(OTHERS))]


@pytest.fixture(scope="module")
def covariance(fit, table):
    """Of mu, b, tau and s, and then the effects."""

    def conditional(theta):
        mu, b, tau, s = theta
        Z, prior = design(table), np.r_[[tau**-2] * GROUPS, [1] * OTHERS]
        precision = Z.T @ Z / s**2 + np.diag(prior)
        right = Z.T @ (table["y"] - b * table["x"]) / s**2 + prior * np.repeat(
            [mu, 0], [GROUPS, OTHERS]
        )
        return np.linalg.solve(precision, right), np.linalg.inv(precision)

    theta = np.array([fit.estimate[name] for name in fit.names])
    modes, inverse = conditional(theta)
    assert_allclose(np.r_[fit.estimate["u"], fit.estimate["z"]], modes, rtol=1e-8)
    slopes = [conditional(theta + 1e-30j * step)[0].imag / 1e-30 for step in np.eye(4)]
    moves = np.c_[np.eye(4), slopes].T
    return moves @ fit.covariance @ moves.T + np.pad(inverse, (4, 0))


def errors(covariance, rows, of_mu=0):
    slopes = np.c_[np.zeros((len(rows), 4)), design(rows)]
    slopes[:, 0], slopes[:, 1] = of_mu, rows["x"]
    return np.sqrt(np.einsum("ij,jk,ik->i", slopes, covariance, slopes))


def test_the_errors_of_effects_and_outputs_include_the_other_parameters(fit, covariance, table):
    assert (fit.names, fit.integrated) == (["mu", "b", "tau", "s"], ["u", "z"])
    assert fit.aic == pytest.approx(8 - 2 * fit.value)
    found = fit.to_frame(["u", "z"])["std_error"]
    assert_allclose(found, np.sqrt(np.diag(covariance)[4:]), rtol=1e-7)
    assert (found.index[0], found.index[-1]) == ("u[g000]", "z[40]")
    assert_allclose(fit.output_std_error["mean"], errors(covariance, table), rtol=1e-7)
    of_u = covariance[4 : 4 + GROUPS, 4 : 4 + GROUPS]
    assert_allclose(fit.output_std_error["total"], np.sqrt(of_u.sum()), rtol=1e-7)


def test_seen_groups_new_groups_and_the_population(fit, covariance):
    rows = pd.DataFrame(
        {"x": [1.0, 2, 3, 4], "g": ["g007", "new", "g002", "other"], "h": [30, 0, 7, 7]}
    )
    new_g, new_h = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    mu, b, tau = (fit.estimate[name] for name in ("mu", "b", "tau"))
    found = fit.predict(rows, "mean")
    of_effects = design(rows) @ np.r_[fit.estimate["u"], fit.estimate["z"]]
    assert_allclose(found["mean"], of_effects + mu * new_g + b * rows["x"], rtol=1e-9)
    variance = errors(covariance, rows, new_g) ** 2 + tau**2 * new_g + 0.25 * new_h
    assert_allclose(found.std_error["mean"], np.sqrt(variance), rtol=1e-7)

    found = fit.predict(rows[["x"]], "mean", population=True)
    assert_allclose(found["mean"], mu + b * rows["x"], rtol=1e-9)
    assert_allclose(
        found.std_error["mean"], errors(covariance, rows.assign(g="", h=1), 1), rtol=1e-7
    )


@pytest.mark.slow
def test_without_the_effects_uncertainty_only_seen_groups_lose_their_errors(fit, monkeypatch):
    rows = pd.DataFrame({"x": 1.0, "g": ["g007", "new"], "h": 7})
    whole = fit.predict(rows, "mean").std_error["mean"]
    kept = {f"root {name}": fit.uncertainty[f"root {name}"] for name in fit.names}
    monkeypatch.setattr(fit, "uncertainty", kept)
    with pytest.warns(gradport.GradportWarning, match="did not keep the uncertainty of u, z"):
        assert_allclose(fit.predict(rows, "mean").std_error["mean"], [np.nan, whole[1]])


def test_robust_errors_are_refused(gp, table):
    with pytest.raises(gradport.InvalidArgument, match="use the groups as clusters"):
        gp.compile(TEXT, data=table, integrate=["u", "z"]).fit(robust=True)


@pytest.mark.slow
def test_every_parameter_may_be_integrated(gp):
    text = "data y; param m; output twice = 2 * m; y ~ normal(m, 2)"
    fit = gp.compile(text, data={"y": [1.0, 2, 3, 6]}, integrate=["m"]).fit(outputs=["twice"])
    assert (fit.converged, fit.names, fit.covariance.shape) == (True, [], (0, 0))
    assert_allclose(fit.to_frame(["m", "twice"]).iloc[:, :2], [[3, 1], [6, 2]], rtol=1e-9)
    assert fit.aic == pytest.approx(2 - 2 * fit.value)  # With a flat prior, it is a fixed effect.
    assert_allclose(fit.predict().std_error["twice"], 2, rtol=1e-9)


@pytest.mark.slow
def test_groups_that_are_not_alike_have_no_new_ones(gp):
    text = """data y, g, w; param s <lower=0>, u[levels(g)]
              u ~ normal(w, 1); output mean = u[g]; y ~ normal(mean, s)"""
    data = {"y": [1.0, 2, 4, 7], "g": [0, 0, 1, 1], "w": [0.0, 5]}
    fit = gp.compile(text, data=data, integrate=["u"]).fit()
    assert fit.predict({"g": [1]})["mean"] == pytest.approx(fit.estimate["u"][1])
    with pytest.raises(gradport.InvalidArgument, match="distribution of u uses data"):
        fit.predict({"g": [2]})
