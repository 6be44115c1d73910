"""Models built with operators mean what the same text, and the same NumPy, means."""

import numpy as np
import pandas as pd
import pytest
import scipy.special
from numpy.testing import assert_allclose

import gradport
from gradport import graph as g
from python.sites import FLAT, FRAME, GRADIENT, VALUE, assert_close

A = np.random.default_rng(0).uniform(0.5, 2.0, (3, 4))
TALL = np.random.default_rng(1).standard_normal((20, 3))

FORMULAS = {
    "arithmetic": lambda a: (1 - a) * (2 + a) / 3 - 2 / a + 2**a - (+a) ** 2 + abs(-a) + 9,
    "rounding": lambda a: a // 0.3 + 5 // a + a % 0.3 + 5 % a,
    "logic": lambda a: ((a > 1) & ~(a >= 1.5) | (a <= 0.7) | (a == 3)) & (a != 1) & (a < 1.9),
    "reflected": lambda a: (A > 1) & (A[0] * a < 2) | (np.float64(1.8) < a),
    "products": lambda a: TALL @ a @ a.T - TALL,
    "indices": lambda a: a[::-1, None, 1:3][..., -1] + a[np.array([2, 0, 0]), 1] + a[0, [1, 1, 3]],
    "ufuncs": lambda a: np.exp(-np.abs(a)) + np.maximum(a, 1) * scipy.special.expit(a),
    "functions": lambda a: np.sum(np.stack([a, np.where(a > 1, a, 0)], axis=1), axis=(0, 2)),
    "methods": lambda a: a.reshape(2, -1).sum(1, keepdims=True) + a.mean(),
    "complex": lambda a: np.real(a * (1 + 2j) * 1j),
}


def test_every_operator_is_numpys(gp):
    a = g.variable("a")
    source = g.target(outputs={name: formula(a) for name, formula in FORMULAS.items()})
    with gp.compile(source) as model:
        results = model.outputs({"a": A})
    for name, formula in FORMULAS.items():
        assert_allclose(results[name], formula(A), rtol=1e-13, err_msg=name, strict=True)


def test_a_declared_model_equals_its_text(gp):
    x, site = g.data("x"), g.data("site")
    b, s = g.param("b", g.levels(site)), g.param("s", lower=0)
    with gp.compile(g.target(-0.5 * (x - b[site]) ** 2, g.log(s) - s), data=FRAME) as model:
        value, gradient = model.value_and_grad(FLAT)
    assert_close(value, VALUE)
    assert_close(gradient, GRADIENT)


def test_parameters_are_in_the_order_they_were_made(gp):
    low = g.param("low")
    high = g.param("high", (2, 2), lower=low)
    weights = g.param("weights", 3, constraint="simplex")
    terms = g.sample(weights, "dirichlet", [1.0, 2.0, 3.0]), g.sample(high, "normal", 0, 1)
    with gp.compile(g.target(*terms)) as model:
        assert model.names[:3] == ["low", "high[0, 0]", "high[0, 1]"]
        assert (model.ndim, model.shapes["weights"]) == (7, (3,))


def test_a_large_array_in_an_expression_is_data_once():
    b, column = g.variable("b"), pd.Series(np.arange(20.0))
    message, held = g.to_message((column * (TALL @ b) + TALL @ b + np.ones(3) @ b).sum())
    assert [id(array) for array in held.values()] == [id(column), id(TALL)]
    assert sum(node.HasField("array") for node in message.nodes) == 1


def test_a_long_sum_needs_no_stack():
    x = g.variable("x")
    message, _ = g.to_message(sum([x] * 5000))
    assert len(message.nodes) == 5002


def test_mistakes_get_advice(gp):
    x = g.variable("x")
    with pytest.raises(TypeError, match="where"):
        _ = 0 < x < 1
    with pytest.raises(TypeError, match=r"graph\.sum"):
        sum(x)
    with pytest.raises(gradport.InvalidArgument, match=r"graph\.data\('age'\)"):
        x + "age"
    with pytest.raises(gradport.InvalidArgument, match="softplus"):
        gp.compile(g.softplos(x))
