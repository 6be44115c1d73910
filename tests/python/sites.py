"""One small model for many tests, so that they share its kernels."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

TEXT = """
data x, site
param b[levels(site)]
param s <lower=0>
target += -0.5 * (x - b[site]) ** 2
target += log(s) - s
output residual = x - b[site]
"""
FRAME = pd.DataFrame(
    {"x": [1.0, 2.0, 4.0], "site": ["b", "a", "b"], "unused": pd.date_range("2024", periods=3)}
)
POINT = {"b": np.array([0.5, 1.5]), "s": 2.0}
FLAT = np.array([0.5, 1.5, np.log(2.0)])
VALUE = -0.5 * (0.25 + 2.25 + 6.25) + np.log(2.0) - 2.0
GRADIENT = np.array([1.5, 2.0, -1.0])  # At FLAT.
HESSIAN = np.diag([-1.0, -2.0, -2.0])


def assert_close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-13, atol=1e-13)
