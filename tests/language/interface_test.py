"""The model language and its conventions, through a server. syntax_test.cc has the rest."""

import math

import numpy as np
import pytest

import gradport

NAN, INF = np.nan, np.inf


def assert_outputs(gp, expected, arrays):
    text = "\n".join(f"output `{k}` = {expression}" for k, expression in enumerate(expected))
    got = gp.evaluate(text, arrays, outputs=[str(k) for k in range(len(expected))]).outputs
    for k, (expression, value) in enumerate(expected.items()):
        assert got[str(k)].shape == np.shape(value), expression
        assert got[str(k)].dtype == np.asarray(value).dtype, expression
        np.testing.assert_allclose(got[str(k)], value, rtol=1e-6, err_msg=expression)


@pytest.mark.slow
def test_expressions_are_numpys(gp):
    arrays = {
        "A": np.arange(12.0).reshape(4, 3) - 5.5,
        "T": np.arange(24.0).reshape(2, 3, 4),
        "g": np.array([2, 0, 2, 1]),
        "f": np.float32([0.5, 1.5, 2.5, -3]),
    }
    expressions = """
        -A ** 2 // 3 % 4; 2 ** -A.T; (A > 0) & ~(A > 3) | (A == -5.5); T @ A; A[g, :]; A[g, g]
        A[::-1, None, -1]; A[:, 0] * [1, 2, 3, pi]; g / 2; g // -2; f * 2.5; round(f); A[1:3][:, :2]
        sum(T, axis=(0, 2), keepdims=True); var(A, axis=0); std(A); cumsum(A, axis=1); sum(g > 0)
        stack([g, f], axis=1)[0] + A[0, 0]; where(A < 0, -inf, A); tril(A, -1); argmax(A, axis=0)"""
    parts = expressions.replace("\n", ";").split(";")[1:]
    assert_outputs(gp, {part: eval(part.strip(), vars(np) | arrays) for part in parts}, arrays)


@pytest.mark.slow
def test_conventions_for_types_nan_and_empty_arrays(gp):
    arrays = {
        "e": np.zeros(0),
        "k": np.zeros(0, np.int64),
        "x": np.array([1, NAN, 3]),
        "f": np.float32([1.5]),
        "n": np.array([2]),
    }
    expected = {
        "[sum(e), prod(e), max(e), min(e)]": [0, 1, -INF, INF],
        "[max(k), min(k)]": [-(2**63), 2**63 - 1],
        "[nanmax(x[1:2]), nanmin(x[1:2]), nanmax(x), nanmin(x)]": [-INF, INF, 3, 1],
        "[max(x), min(x), maximum(x[1], 0), fmax(x[1], 0)]": [NAN, NAN, NAN, 0],
        "e[None, :] @ e[:, None]": [[0.0]],
        "f * n": np.float32([3]),
        "n ** n": [4.0],
        "(n > 0) + True": [2],
        "x * 0": [0, NAN, 0],
        "triu(x[:, None] * [1, 1, 1])[:, 0]": [1.0, 0, 0],
        "[sd(x[::2]), variance(x[::2]), var(x[::2])]": [math.sqrt(2), 2, 1],
    }
    assert_outputs(gp, expected, arrays)


@pytest.fixture(scope="module")
def regression(gp):
    text = """data `y obs`, seen
              input shift; param mu, sigma
              def centred(v) = (v
                                - shift)
              target += where(seen, normal_lpdf(centred(`y obs`), mu, sigma * [1, -1, 2]), 0)
              target += sqrt(mu)"""
    return gp.compile(text, {"y obs": [1, NAN, 5], "seen": [True, False, True]})


def test_only_selected_elements_count_and_inputs_get_no_gradient(regression):
    value, gradient = regression.value_and_grad({"mu": 1.0, "sigma": 1.0, "shift": 0.0})
    assert value == pytest.approx(-1 - math.log(4 * math.pi))
    assert gradient == pytest.approx({"mu": 1.5, "sigma": 2})


@pytest.mark.slow
def test_a_point_outside_the_domain_fails_alone(regression):
    points = {"mu": [1.0, 1, -1], "sigma": [1.0, -3, 1]}
    got = regression.evaluate(points, inputs={"shift": 0.0}, batched=list(points), gradient=True)
    assert got.value == pytest.approx([-1 - math.log(4 * math.pi), -INF, -INF])
    assert got.gradient["mu"] == pytest.approx([1.5, 0, 0])
    assert got.failures.keys() == {1, 2}
    assert got.failures[1].startswith("line 5, ")
    assert got.failures[1].endswith("must be positive and finite, but element [0] is -3")
    assert got.failures[2].startswith("line 6, ")


@pytest.mark.slow
def test_flat_vectors_are_unconstrained_in_declaration_order(gp):
    model = gp.compile(
        """param a, W[2, 2] <lower=0>, b <lower=a, upper=a + 2>, p[3] <simplex>
           param L[3, 3] <cholesky_corr>, u[2] <unit_vector>, c[2] <ordered>
           target += a"""
    )
    assert model.ndim == 1 + 4 + 1 + 2 + 3 + 2 + 2
    flat = np.array([-1, 0, 1, 2, 3, 0, math.log(2), 0, 0.75, 2, 2, 0.6, 0.8, -4, 0])
    expected = {
        "a": -1,
        "W": np.exp([[0, 1], [2, 3]]),
        "b": 0,
        "p": [0.5, 0.25, 0.25],
        "L": [[1, 0, 0], [0.6, 0.8, 0], [2 / 3, 2 / 3, 1 / 3]],
        "u": [0.6, 0.8],
        "c": [-4, -3],
    }
    natural = model.constrain(flat)
    for name, value in expected.items():
        np.testing.assert_allclose(natural[name], value, atol=1e-14, err_msg=name)
    np.testing.assert_allclose(model.unconstrain(natural), flat, atol=1e-14)
    assert model.value(flat) == -1
    jacobian = 6 + math.log(0.5 * 0.5 * 0.25 * 0.25 * 0.8**3 / 3**4) - 0.5
    assert model.value(flat, jacobian=True) == pytest.approx(jacobian - 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data y\nparam mu\ny ~ normal(m, 1)", r"line 3, column 12: .*mean mu\?\n.*\n {13}\^"),
        ("data y; param mu[3, 1]; y ~ normal(mu, 1)", r"shape \[3\] and the right side \[3, 1\]"),
        ("data y; param b[2]; target += y @ b", r"\[3\] and \[2\]"),
        ("data y; target += y[y > 0]", r"where\(mask"),
        ("data y; target += y > 0 & y < 1", "parentheses"),
        ("data y; target += inv(outer(y, y))", r"solve\(A, b\)"),
        pytest.param(
            "data y; param m; y ~ poisson(m)",
            r"whole number, at least 0, but element \[1\] is -2",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "data y; param m[5]; target += m[y]",
            r"at least 0 and less than 5, but element \[1\] is -2",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_mistakes_are_refused_with_their_cause(gp, text, message):
    with pytest.raises(gradport.InvalidArgument, match=message):
        model = gp.compile(text, {"y": [1, -2, 3]})
        model.value_and_grad(np.ones(model.ndim))
