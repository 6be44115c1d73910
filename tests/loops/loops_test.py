"""Loops through a server: fits, predictions, integration and sampling, against other software."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import gradport
from gradport import graph as g

RANDOM = np.random.default_rng(2)
LEVEL = """
data y, subject
param q <lower=0>, r <lower=0>
for i in series(subject) {
  state level = 0, spread = 10
  ahead = spread + q
  y[i] ~ normal(level, sqrt(ahead + r))
  next level = level + ahead / (ahead + r) * (y[i] - level)
  next spread = ahead * r / (ahead + r)
}
output forecast = level
output latest = last(level)
"""
WALKS = pd.DataFrame({"subject": RANDOM.choice(["ann", "bo", "cy"], 150)})
WALKS["y"] = pd.Series(RANDOM.normal(0, 0.5, 150)).groupby(WALKS["subject"]).cumsum()
WALKS["y"] += RANDOM.normal(size=150)


def test_operators_build_a_loop_with_an_ode(gp):
    y, rate = g.data("y"), g.param("rate")
    loop = g.Loop(series=g.data("id"))
    x = loop.state(y[loop.row])
    loop.next(x, g.ode(lambda t, x, k: -k * x, x, 0, 1, rate, steps=100))
    model = gp.compile(g.target(loop.rows(x)), {"y": [2.0, 3.0, 0.0], "id": [5, 1, 5]})
    value, gradient = model.value_and_grad({"rate": 0.5})
    assert_allclose([value, gradient["rate"]], [5 + 2 * np.exp(-0.5), -2 * np.exp(-0.5)], rtol=1e-9)
    with pytest.raises(gradport.InvalidArgument, match="belongs to a step of a loop"):
        gp.compile(g.target(x), {"y": [2.0], "id": [5]})


@pytest.mark.slow
def test_a_local_level_matches_statsmodels(gp):
    import statsmodels.api as sm

    def filtered(y, q, r):
        model = sm.tsa.UnobservedComponents(y.to_numpy(), "local level")
        model.ssm.initialize_known([0], [[10 + q]])
        model.loglikelihood_burn = 0
        return model.filter([r, q])

    model = gp.compile(LEVEL, WALKS)
    fit = model.fit(outputs=["latest"])
    assert fit.converged
    theirs = [filtered(y, **fit.estimate) for _, y in WALKS.groupby("subject")["y"]]
    assert fit.value == pytest.approx(sum(one.llf for one in theirs), rel=1e-10)
    assert_allclose(fit.outputs["latest"], [one.filtered_state[0, -1] for one in theirs])

    new = pd.DataFrame({"subject": "dee", "y": [1.0, 2.0, 0.5]})
    expected = filtered(new["y"], **fit.estimate).forecasts[0]
    assert_allclose(model.outputs(fit.estimate, data=new)["forecast"], expected, atol=1e-12)
    predicted = fit.predict(new, ["forecast"])
    assert_allclose(predicted.outputs["forecast"], expected, atol=1e-12)
    assert np.all(predicted.std_error["forecast"][1:] > 0)

    gaps = WALKS["y"].mask(np.arange(150) % 7 == 0)
    value = gp.compile("kalman_marginal(y, 1, q, 1, r, 0, 10)", {"y": gaps}).value(
        {"q": 0.3, "r": 2.0}
    )
    assert value == pytest.approx(filtered(gaps, 0.3, 2.0).llf, rel=1e-10)


@pytest.mark.slow
def test_draws_have_pointwise_log_likelihoods(gp):
    model = gp.compile(LEVEL + "q ~ exponential(1); r ~ exponential(1)", WALKS)
    found = model.sample(chains=2, warmup=200, draws=400, seed=1)
    pointwise = found.to_arviz(log_likelihood=True).log_likelihood["y"].to_numpy()
    point = {name: found.draws[name][1, 7] for name in "qr"}
    assert pointwise.shape == (2, 400, 150)
    assert pointwise[1, 7].sum() - sum(point.values()) == pytest.approx(model.value(point))
    with pytest.raises(gradport.InvalidArgument, match="inside a loop cannot be replicated"):
        found.to_arviz(predictive=True)


@pytest.mark.slow
def test_a_failed_solve_names_its_series(gp):
    text = """data id, k; param a
    def f(t, x, rate) = -rate * x
    for i in series(id) { state x = 1; next x = ode(f, x, 0, 1, a * k[i], max_steps=100) }
    target += last(x)"""
    model = gp.compile(text, pd.DataFrame({"id": ["a", "b", "b"], "k": [1, 1, 1e6]}))
    found = model.evaluate({"a": 1.0})
    assert found.value == -np.inf
    assert re.match('line 3.*stiff.*step 1 of series "b"', found.failures[0])


@pytest.mark.slow
def test_an_ode_and_its_slopes_match_scipy(gp):
    text = """def f(t, z) = z * [p[0] - z[1], z[0] - p[1] * cos(t)]
    ode(f, [p[2], 2], p[3], p[4], rtol=1e-11, atol=1e-11)[0]"""

    def solve(p):
        def slope(t, z):
            return z * [p[0] - z[1], z[0] - p[1] * np.cos(t)]

        found = integrate.solve_ivp(slope, p[3:], [p[2], 2], "DOP853", rtol=1e-13, atol=1e-13)
        return found.y[0, -1]

    p = np.array([1.5, 0.8, 1.0, 0.5, 2.0])
    value, gradient = gp.compile(text).value_and_grad({"p": p})
    assert value == pytest.approx(solve(p), rel=1e-8)
    differences = [(solve(p + step) - solve(p - step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    assert_allclose(gradient["p"], differences, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("inside", [True, False])
def test_effects_are_integrated_as_without_the_loop(gp, inside):
    head = """data y, subject, k; param a, s <lower=0>, u[levels(subject), 2]
    u ~ normal(0, s)
    """
    closed = "y ~ normal(exp(u[subject, 0]) * (a + u[subject, 1]) ** k, 1)"
    loop = "for i in series(subject) { state x = exp(u[subject[i], 0])\n"
    loop += "next x = x * (a + u[subject[i], 1])\n"
    loop += "y[i] ~ normal(x, 1) }" if inside else "}\ny ~ normal(x, 1)"
    table = pd.DataFrame({"subject": np.arange(40) ** 2 % 11, "y": np.cos(np.arange(40))})
    table["subject"] = pd.factorize(table["subject"])[0]
    table["k"] = table.groupby("subject").cumcount()
    models = [gp.compile(head + rest, table, integrate=["u"]) for rest in (loop, closed)]
    ours, expected = (model.value_and_grad(np.array([0.5, -2.5])) for model in models)
    assert_allclose(np.hstack(ours), np.hstack(expected), rtol=1e-7)


@pytest.mark.slow
def test_the_examples_recover_what_was_simulated(gp, root):
    def fit(name, **options):
        text = (root / f"examples/{name}.gp").read_text()
        return gp.compile(text, pd.read_csv(root / f"examples/{name}.csv"), **options).fit()

    truths = [
        (fit("tracks"), {"mean_step": [0.2, 2], "kappa": [0.3, 4], "stay": [0.9, 0.8]}),
        (
            fit("doses", integrate=["eta"]),
            {"log_ka": np.log(1.2), "log_clearance": np.log(3), "omega": [0.3, 0.2], "sigma": 0.1},
        ),
    ]
    for found, truth in truths:
        assert found.converged
        for name, value in truth.items():
            assert np.all(np.abs(found.estimate[name] - value) < 3 * found.std_error[name]), name
