"""Cox's model with group effects, against a Laplace approximation that is written out in NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

GROUPS = 8


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(3)
    g, x = random.integers(GROUPS, size=120), random.normal(size=120)
    rate = np.exp(0.6 * x + random.normal(0, 0.8, GROUPS)[g])
    time = np.ceil(random.exponential(6 / rate))  # With many ties.
    event = (random.random(120) < 0.7).astype(int)
    return pd.DataFrame({"time": time, "event": event, "x": x, "g": g})


def efron(table, eta, columns):
    """The log partial likelihood, with its gradient and Hessian by the columns' coefficients."""
    time, died = table["time"].to_numpy(), table["event"].to_numpy() == 1
    value, gradient, hessian = eta[died].sum(), columns[died].sum(axis=0), 0
    for moment in np.unique(time[died]):
        tied = died & (time == moment)
        for earlier in range(tied.sum()):
            risk = np.exp(eta) * ((time >= moment) - tied * earlier / tied.sum())
            share = risk / risk.sum()
            mean = share @ columns
            value -= np.log(risk.sum())
            gradient = gradient - mean
            hessian = hessian - (columns.T * share) @ columns + np.outer(mean, mean)
    return value, gradient, hessian


def laplace(table, slope, sd):
    """The marginal log likelihood, and the effects' conditional modes."""
    columns, u = np.eye(GROUPS)[table["g"]], np.zeros(GROUPS)
    for _ in range(8):
        value, gradient, hessian = efron(
            table, slope * table["x"].to_numpy() + columns @ u, columns
        )
        precision = np.eye(GROUPS) / sd**2 - hessian
        u = u + np.linalg.solve(precision, gradient - u / sd**2)
    return value - u @ u / (2 * sd**2) - np.linalg.slogdet(sd**2 * precision)[1] / 2, u


def test_bic_counts_events_and_not_rows(gp, table):
    fit = gp.formula("Surv(time, event) ~ x", data=table).fit()
    assert fit.rows == 120
    assert fit.bic == pytest.approx(-2 * fit.value + np.log(table["event"].sum()))


@pytest.mark.slow
def test_group_effects(gp, table):
    fit = gp.formula("Surv(time, event) ~ x + (1 | g)", data=table).fit(outputs=["u_g"])

    def loss(point):
        return -laplace(table, point[0], np.exp(point[1]))[0]

    best = optimize.minimize(loss, [0.5, -0.3], jac="3-point", options={"gtol": 1e-6})
    slope, sd = best.x[0], np.exp(best.x[1])
    assert fit.value == pytest.approx(-best.fun, abs=1e-7)
    assert fit.coefficients["x"]["estimate"] == pytest.approx(slope, rel=1e-5)
    assert fit.group_sd["g:(Intercept)"] == pytest.approx(sd, rel=1e-5)
    assert_allclose(fit.outputs["u_g"], laplace(table, slope, sd)[1], atol=1e-5)

    steps = 1e-3 * np.eye(2)
    hessian = [
        [sum(s * t * loss(best.x + s * a + t * b) for s in (1, -1) for t in (1, -1)) for a in steps]
        for b in steps
    ]
    error = np.sqrt(np.linalg.inv(np.array(hessian) / 4e-6)[0, 0])
    assert fit.coefficients["x"]["std_error"] == pytest.approx(error, rel=1e-4)
    assert fit.bic == pytest.approx(2 * best.fun + 2 * np.log(table["event"].sum()))
