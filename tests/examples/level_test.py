"""examples/level.gp filters and forecasts as conditioning its joint normal distribution does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

RANDOM = np.random.default_rng(0)
Y = 50 + np.cumsum(RANDOM.normal(0, 1, 60)) + RANDOM.normal(0, 2, 60)
Y[[7, 8, 30]] = np.nan


@pytest.mark.slow
def test_the_level_is_filtered_and_forecast(gp, root):
    fit = gp.compile((root / "examples/level.gp").read_text(), {"y": Y}).fit()
    y = np.r_[Y, [np.nan] * 5]
    found = fit.predict({"y": y}).outputs

    rows = np.arange(len(y))
    levels = 1e8 + fit.estimate["drift"] ** 2 * (1 + np.minimum.outer(rows, rows))
    joint = levels + fit.estimate["noise"] ** 2 * np.eye(len(y))

    def given(last_row, covariance, row):
        seen = rows[~np.isnan(y) & (rows <= last_row)]
        weights = np.linalg.solve(joint[np.ix_(seen, seen)], covariance[seen, row])
        return weights @ y[seen], covariance[row, row] - weights @ covariance[seen, row]

    assert fit.converged
    for row in 3, 8, 59, 64:
        filtered = found["filtered"][row], found["filtered_variance"][row]
        assert_allclose(filtered, given(row, levels, row), rtol=1e-6)
        forecast = found["forecast"][row], found["forecast_sd"][row] ** 2
        assert_allclose(forecast, given(row - 1, joint, row), rtol=1e-6)
    seen = ~np.isnan(y)
    law = stats.Covariance.from_cholesky(np.linalg.cholesky(joint[np.ix_(seen, seen)]))
    assert fit.value == pytest.approx(stats.multivariate_normal(cov=law).logpdf(y[seen]))
