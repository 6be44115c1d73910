"""Normal models with integrated parameters through the server, against their closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

RANDOM = np.random.default_rng(0)
ROWS, GROUPS = 90, 9
G = np.arange(ROWS) % GROUPS
X = RANDOM.normal(size=ROWS)
Y = 1 + X + RANDOM.normal(size=GROUPS)[G] + RANDOM.normal(size=ROWS)
Z = np.eye(GROUPS)[G]

TEXT = """
data x, y, g
param b[2], sd <lower=0>, z[levels(g)]
z ~ std_normal()
y ~ normal(b[0] + b[1] * x + sd * z[g], 1)
output effects = sd * z
"""
POINT = np.array([0.8, 1.1, -0.3])


def closed_form(flat):
    covariance = np.eye(ROWS) + np.exp(2 * flat[2]) * Z @ Z.T
    return stats.multivariate_normal.logpdf(Y, flat[0] + flat[1] * X, covariance)


def slopes(function, flat, step=1e-4):
    steps = step * np.eye(len(flat))
    return np.array([function(flat + e) - function(flat - e) for e in steps]) / (2 * step)


@pytest.fixture(scope="module")
def model(gp):
    with gp.compile(TEXT, {"x": X, "y": Y, "g": G}, integrate=["z"]) as model:
        yield model


def test_it_is_a_model_of_the_other_parameters(model):
    assert model.names == ["b[0]", "b[1]", "sd"]
    value, gradient = model.value_and_grad(POINT)
    assert value == pytest.approx(closed_form(POINT), rel=1e-12)
    assert_allclose(gradient, slopes(closed_form, POINT), rtol=1e-7)
    hessian = slopes(lambda flat: model.value_and_grad(flat)[1], POINT, 1e-5)
    assert_allclose(model.hessian(POINT), hessian, rtol=1e-6)
    assert_allclose(model.unconstrain(model.constrain(POINT)), POINT)
    assert "`z` (9) is block diagonal" in model.explain(POINT)["notes"][0]


def test_batches_tapes_and_resident_results_give_the_same_bits(model):
    value, gradient = model.value_and_grad(POINT)
    values, gradients = model.value_and_grad_batch(np.array([2 * POINT, POINT]))
    assert values[1] == value
    assert_array_equal(gradients[1], gradient)
    assert_array_equal(model.evaluate(POINT, keep_tape=True).tape.gradient(-2.0), -2 * gradient)
    assert_array_equal(model.evaluate(POINT, gradient=True, resident=True).gradient, gradient)


def test_outputs_use_the_modes(model):
    residuals = Z.T @ (Y - POINT[0] - POINT[1] * X)
    expected = residuals / (ROWS / GROUPS + np.exp(-2 * POINT[2]))
    assert_allclose(model.outputs(POINT)["effects"], expected, rtol=1e-12)


@pytest.mark.slow
def test_the_log_jacobian_is_that_of_the_other_parameters(model):
    value, gradient = model.value_and_grad(POINT)
    adjusted = model.value_and_grad(POINT, jacobian=True)
    assert adjusted[0] == pytest.approx(value + POINT[2], rel=1e-13)
    assert_allclose(adjusted[1], gradient + np.array([0, 0, 1]), rtol=1e-12)


@pytest.mark.slow
def test_a_spatial_field_of_sparse_matrices(gp):
    side = 12
    line = sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], shape=(side, side))
    Q = sparse.csr_array(sparse.kronsum(line, line))
    corners = RANDOM.integers(0, side**2 - side - 1, ROWS)[:, None] + [0, 1, side]
    weights = RANDOM.dirichlet(np.ones(3), ROWS)
    A = sparse.csr_array(
        (weights.ravel(), corners.ravel(), 3 * np.arange(ROWS + 1)), shape=(ROWS, side**2)
    )
    text = """data Q, A, y; param sd <lower=0>, u[cols(Q)]
        target += -dot(u, Q @ u) / 2; y ~ normal(sd * (A @ u), 1)"""
    spread = A @ np.linalg.solve(Q.toarray(), A.T.toarray())

    def expected(flat):
        constant = np.linalg.slogdet(Q.toarray() / (2 * np.pi))[1] / 2
        covariance = np.eye(ROWS) + np.exp(2 * flat[0]) * spread
        return stats.multivariate_normal.logpdf(Y, cov=covariance) - constant

    point = np.array([0.4])
    with gp.compile(text, {"Q": Q, "A": A, "y": Y}, integrate=["u"]) as model:
        value, gradient = model.value_and_grad(point)
        assert "sparse Cholesky" in model.explain(point)["notes"][0]
    assert value == pytest.approx(expected(point), rel=1e-11)
    assert_allclose(gradient, slopes(expected, point), rtol=1e-7)
