"""A regression written with ~ does no more for each row than its formula written out."""

import collections
import re

import numpy as np
import pytest

ROWS = 1 << 16
COSTLY = re.compile(r"= (exp|expm1|log|log1p|lgamma|erfc|pow|tanh|gp_\w+)\(")


def work(gp, statement):
    """The passes over each array in one value and gradient, and the costly calls that they make."""
    data = {"X": np.ones((ROWS, 8)), "y": np.arange(ROWS, dtype=np.int32) % 2}
    text = f"data X, y\nparam beta[8]\neta = X @ beta\n{statement}"
    explanation = gp.compile(text, data, schedule="gpu").explain({"beta": np.zeros(8)}, source=True)
    return explanation["passes"], collections.Counter(COSTLY.findall(explanation["source"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "calls"),
    [
        ("target += y * eta - softplus(eta)", {"exp": 1, "gp_log1p_of_share": 1}),
        ("y ~ bernoulli_logit(eta)", {"exp": 1, "gp_log1p_of_share": 1}),
        ("y ~ binomial_logit(3, eta)", {"exp": 1, "gp_log1p_of_share": 1}),
        ("y ~ poisson_log(eta)", {"exp": 1}),
    ],
)
def test_one_pass_whose_value_and_slope_share_their_calls(gp, statement, calls):
    assert work(gp, statement) == ({"X": 1, "y": 1}, calls)


@pytest.mark.slow
def test_lgamma_and_its_slope_share_a_logarithm(gp):
    _, calls = work(gp, "target += lgamma(eta + y)")
    assert (calls["log"], calls["gp_lgamma"], calls["gp_digamma"]) == (1, 1, 1)
