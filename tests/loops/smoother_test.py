"""Smoothed covariances against 80-digit arithmetic, from starts that are vague, tight and exact."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

ROWS = 40
SEASONS = [[1, 1, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, -1, -1, -1], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0]]
TREND = [[1, 1], [0, 1]]

# F, the diagonal of Q, H and R.
SYSTEMS = {
    "trend and seasons": (SEASONS, [0, 8e-6, 3e-3, 0, 0], [1, 0, 1, 0, 0], 2e-3),
    "a smooth trend, measured exactly": (TREND, [0, 0.5], [1, 0], 0),
    "a straight line": (TREND, [0, 0], [1, 0], 3),
    "growth without noise": ([[1.5, 0], [0, 1]], [0, 1], [1, 1], 1),
    "a moving average": ([[0, 0], [1, 0]], [1, 0], [1, 0.4], 0),
    "states of unlike scales": ([[1, 0], [0, -1]], [1e2, 1e-4], [1e-3, 1], 1e-4),
}


def exact(F, Q, H, R, P0, seen):
    """P - P N P, for each row's predicted covariance P (Durbin and Koopman, 2012, section 4.4)."""
    with mp.workdps(80):
        F, Q, H, P = (mp.matrix(np.atleast_2d(x).tolist()) for x in (F, Q, H, P0))
        steps = []
        for is_seen in seen:
            P = F * P * F.T + Q
            weight = H.T * H * int(is_seen) / ((H * P * H.T)[0] + R)
            steps.append((P, weight))
            P = P - P * weight * P
        N, smoothed = 0 * P, []
        for P, weight in reversed(steps):
            L = F - F * P * weight
            N = weight + L.T * N * L
            smoothed.append((P - P * N * P).tolist())
        return np.array(smoothed[::-1], float)


@pytest.mark.parametrize("name", SYSTEMS)
def test_covariances_are_accurate_from_any_start(gp, name):
    F, Q, H, R = SYSTEMS[name]
    n = len(F)
    y = np.where(np.arange(ROWS) % 9 == 1, np.nan, 1e6 + np.arange(ROWS))
    subject = np.arange(ROWS) % 4 == 0
    data = {"y": y, "F": np.array(F, float), "Q": np.diag(Q), "H": [H], "R": R, "id": 1 * subject}
    model = gp.compile("kalman_covariances(y, F, Q, H, R, 0, P0, id)", data)
    correlated = 0.5 + np.eye(n)
    mixed, singular = (
        block_diag(1e9, correlated[1:, 1:]),
        block_diag(1e9, np.full((n - 1,) * 2, 1e-3)),
    )
    for P0 in [*(v * np.eye(n) for v in (1e-7, 1, 1e4, 1e12)), 1e8 * correlated, mixed, singular]:
        found = model.value({"P0": P0})
        for rows in subject, ~subject:
            expected = exact(F, np.diag(Q), H, R, P0, ~np.isnan(y[rows]))
            largest = np.abs(expected).max(axis=0).diagonal()
            scale = np.sqrt(np.outer(largest, largest))
            assert_allclose(found[rows] / scale, expected / scale, rtol=0, atol=1e-9)


def test_a_known_state_has_no_variance_and_no_rows_have_no_covariances(gp):
    text = "kalman_covariances(y, eye(2), [0, q], [1, 1], 1, 0, [0, 1e8], id)"
    found = gp.compile(text, {"y": [1.0, 2.0], "id": [3, 5]}).value({"q": 1.0})
    assert_allclose(found, [np.diag([0, 1 / (1 + 1 / (1e8 + 1))])] * 2, rtol=1e-12)
    empty = {"y": np.zeros(0), "id": np.zeros(0, int)}
    assert gp.compile(text, empty).value({"q": 1.0}).shape == (0, 2, 2)


def test_covariances_have_derivatives(gp):
    text = """
    data y; param q, p, c
    target += kalman_covariances(y, [[1, 1], [0, 1]], q, [1, 0], 1, 0, [[p, c], [c, 2]])[0]"""
    model = gp.compile(text, {"y": np.zeros(5)})

    def total(q, p, c):
        return exact(TREND, q * np.eye(2), [1, 0], 1, [[p, c], [c, 2]], [True] * 5)[0].sum()

    for point in np.array([[0.3, 5, 0.5], [0.3, 5, 0]]):
        slopes = [(total(*point + h) - total(*point - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
        assert_allclose(model.value_and_grad(point)[1], slopes, rtol=1e-7)
