"""Uploaded columns are stored narrow, which saves memory and changes no value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import gradport

ROWS = 40_001
LOGISTIC = "data X, y; param b[cols(X)]; y ~ bernoulli_logit(X @ b)"


def table():
    rng = np.random.default_rng(1)
    dummies, counts = rng.random((ROWS, 44)) < 0.2, rng.integers(0, 9, (ROWS, 8))
    return np.hstack([dummies, counts, rng.normal(size=(ROWS, 4))])


def assert_same_bits(found, expected):
    assert_array_equal(np.ascontiguousarray(found).view("u8"), expected.view("u8"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("odd", [-0.0, np.nan, 0.1, 2.0**31, 5e-324])
def test_one_odd_value_in_the_last_row_widens_only_its_column(odd, order):
    matrix = table()
    matrix[-1, 3] = odd
    with gradport.connect() as gp:
        resident = gp.upload(np.asarray(matrix, order=order))
        assert_same_bits(resident.numpy(), matrix)
        held = gp.info()["usage"]["device_bytes"]
        resident.release()
        assert 0 < held - gp.info()["usage"]["device_bytes"] < matrix.nbytes / 7


def test_a_gradient_reads_the_narrow_columns(gp):
    matrix = table()
    y, b = np.arange(ROWS) % 2, np.linspace(-0.2, 0.2, matrix.shape[1])
    model = gp.compile(LOGISTIC, {"X": matrix, "y": y})
    _, gradient = model.value_and_grad(b)
    assert_allclose(gradient, matrix.T @ (y - expit(matrix @ b)), rtol=1e-11)
    plan = model.explain()
    assert plan["data_bytes"] + plan["derived_bytes"] < matrix.nbytes / 7
