"""Whole models at points where a probability, a bound, a distance or a weight is met exactly."""

from math import exp, inf, lgamma, log, nan, pi, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradport

LOG_BETA = 2 * lgamma(0.05) - lgamma(0.1)


def test_links_that_round_to_one(gp):
    text = """
        param a, b, c, d
        0 ~ bernoulli(sigmoid(a))
        0 ~ bernoulli(Phi(b))
        target += log(Phi(1.5 - c) - Phi(0.5 - c))
        2.01 ~ truncated_normal(d, 0.05, 2, 3)
    """
    value, gradient = gp.compile(text).value_and_grad(np.array([36, 9, -7.5, 0]))
    assert value == pytest.approx(-36 - 43.628149113332115 - 35.01361859343715 - 1.33476424589672)
    assert_allclose(gradient, [-1, -9.10852310500287, 8.121188992979796, 3.50062305585464], 1e-9)


FLAT = {
    "unit": ("p <lower=0, upper=1>", "p ~ beta(0.05, 0.05)", [38], -1.9 - LOG_BETA, [-0.05]),
    "underflow": ("p <lower=0, upper=1>", "p ~ beta(0.05, 0.05)", [-800], -40 - LOG_BETA, [0.05]),
    "shifted": ("t <lower=100>", "t - 100 ~ gamma(0.1, 1)", [-36], -3.6 - lgamma(0.1), [0.1]),
    "positive": ("s <lower=0>", "s ~ gamma(0.1, 1)", [-800], -80 - lgamma(0.1), [0.1]),
    "overflow": ("s <lower=0>", "s ~ inv_gamma(0.1, 1)", [800], -80 - lgamma(0.1), [-0.1]),
    "lognormal": ("s <lower=0>", "s ~ lognormal(0, 1)", [-800], -32e4 - log(2 * pi) / 2, [800]),
    "below": ("t[2] <upper=5>", "target += log(5 - t[1])", [0, -50], -100, [1, 2]),
    "scaled": (
        "r <lower=-1, upper=1>",
        "(r + 1) / 2 ~ beta(0.05, 0.05)",
        [60],
        log(2) - 3 - LOG_BETA,
        [-0.05],
    ),
    "tenth": ("r <lower=0, upper=10>", "0 ~ bernoulli(0.1 * r)", [60], log(10) - 120, [-2]),
    "square": ("r <lower=-1, upper=1>", "target += log(1 - r**2)", [-60], log(8) - 120, [2]),
    "moving": ("a, t <lower=a>", "target += log(t - a)", [7, -50], -100, [0, 2]),
    "mixed": ("p <lower=0, upper=1>", "target += log_mix(p, 0, -900)", [-800], -1600, [2]),
    "simplex": (
        "w[3] <simplex>",
        "w ~ dirichlet([0.002, 0.002, 0.002])",
        [-800, 1],
        -15.133688393024341,
        [0.002, -0.002386351471780029],
    ),
    "product": (
        "a, b",
        "0 ~ bernoulli(sigmoid(a) * sigmoid(b))",
        [50, 50],
        log(2) - 50,
        [-0.5, -0.5],
    ),
    "repeated": ("a", "zeros(2) ~ bernoulli(broadcast_to(sigmoid(a), [2]))", [800], -1600, [-2]),
    "category": ("w[2] <simplex>", "0 ~ categorical(w)", [-800], -1600, [2]),
}


@pytest.mark.parametrize(
    "name",
    [n if n in ("unit", "shifted") else pytest.param(n, marks=pytest.mark.slow) for n in FLAT],
)
def test_parameters_that_round_to_their_bounds(gp, name):
    declared, statement, flat, value, gradient = FLAT[name]
    model = gp.compile(f"param {declared}\n{statement}")
    got = model.value_and_grad(np.array(flat, float), jacobian=True)
    assert got[0] == pytest.approx(value, rel=1e-12)
    assert_allclose(got[1], gradient, rtol=1e-10, atol=1e-14)


def test_what_is_known_of_a_factor_changes_no_sign(gp):
    text = """
        param x[2]
        output two_negatives = log((1 - exp(x[0])) * (1 - exp(x[1])))
        output negative = log(-x[0] * exp(x[1]))
        output beyond_one = 1 - (-x[0]) * sigmoid(x[1])
        output exact = 1 - 2 * sigmoid(x[0] - 1)
        output small = log1p(tanh(1e-20 * x[0]))
    """
    got = gp.compile(text).outputs({"x": [1.0, 2.0]})
    expected = [log((exp(1) - 1) * (exp(2) - 1)), nan, 1 + 1 / (1 + exp(-2)), 0, 1e-20]
    names = ["two_negatives", "negative", "beyond_one", "exact", "small"]
    assert_allclose([got[name] for name in names], expected, rtol=1e-14)


def test_truncation_has_limits(gp):
    model = gp.compile("param y, a, b; y ~ truncated_exponential(2, a, b)")
    assert model.value({"y": 3.0, "a": 1.0, "b": inf}) == pytest.approx(log(2) - 4)
    assert model.value({"y": 3.0, "a": 1.0, "b": 2.0}) == -inf
    failures = model.evaluate({"y": 3.0, "a": 4.0, "b": 2.0}).failures
    assert "upper must be at least lower" in failures[0]
    with pytest.raises(gradport.InvalidArgument, match="needs lower, upper or both"):
        gp.compile("param y; y ~ truncated_normal(0, 1)")


CURVATURES = {
    "gp_matern32_cov(x[None], z[None], 1.5, 0.8)": -3 * 1.5**2 / 0.8**2 * np.eye(2),
    "gp_matern52_cov(x[:1], z[:1], 1.5, 0.8)": -5 / 3 * 1.5**2 / 0.8**2 * np.diag([1, 0]),
    "exp(-norm(x - z)**2)": -2 * np.eye(2),
    "square(sqrt(sum((x - z)**2)) / 2)": np.eye(2) / 2,
    "-0.5 * hypot(x[0] - z[0], x[1] - z[1]) * hypot(x[0] - z[0], x[1] - z[1])": -np.eye(2),
    "abs(x - z)**2 * [1, 3]": np.diag([2, 6]),
}


def test_hessians_at_zero_distance(gp):
    weighted = [f"w[{k}] * sum({term})" for k, term in enumerate(CURVATURES)]
    z = np.array([0.5, -1.0])
    model = gp.compile(f"data z; input w; param x[2]; target += {' + '.join(weighted)}", {"z": z})
    for w, (term, expected) in zip(np.eye(len(weighted)), CURVATURES.items(), strict=True):
        assert_allclose(model.hessian(z, inputs={"w": w}), expected, atol=1e-14, err_msg=term)


def test_matern_hessians_apart(gp):
    model = gp.compile("param x; target += gp_matern32_cov([x], [0.0], 1, 1)")
    s = sqrt(3) * 0.7
    assert_allclose(model.hessian(np.array([0.7])), [[3 * (s - 1) * exp(-s)]], rtol=1e-13)


@pytest.mark.parametrize(
    "term",
    [
        "w * f",
        *[
            pytest.param(term, marks=pytest.mark.slow)
            for term in ["dot(f, w)", "-sum(w * -f)", "3 * mean(f * (w > 0) * w)", "v * f"]
        ],
    ],
)
def test_a_weight_of_zero_drops_its_row(gp, term):
    data = {"y": [0.5, 2.0, 3.0], "w": [0.0, 1.0, 2.0]}
    model = gp.compile(
        f"data y, w; input v; param a; f = pareto_lpdf(y, 1, a); target += {term}", data
    )
    value, gradient = model.value_and_grad({"a": 1.5}, inputs={"v": data["w"]})
    assert value == pytest.approx(-6.009534070415919, rel=1e-13)
    assert gradient["a"] == pytest.approx(-0.8903717578961647, rel=1e-13)


def test_other_products_follow_ieee(gp):
    data = {"w": np.array([0.0, 1.0])}
    at_zero, negative = {"x": [0.0, 1.0]}, {"x": [-1.0, 1.0]}
    assert np.isnan(gp.evaluate("sum(w * log(x))", at_zero, data=data).value)
    assert gp.evaluate("param x[2]; target += x * log(x)", at_zero).failures
    weighted = gp.compile("data w; param x[2]; target += w * log(x)", data)
    assert weighted.value(at_zero) == 0
    assert weighted.value({"x": [1.0, 0.0]}) == -inf
    assert weighted.evaluate(negative).failures
