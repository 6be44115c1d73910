"""Jobs over a sparse matrix give what they give over the dense one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from jobs.keeper import await_progress, points

TEXT = "data X, y, w; param b[cols(X)]; target += w * normal_lpdf(y, X @ b, 1)"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 2)) * (RANDOM.random((200, 2)) < 0.7)
Y = RANDOM.normal(size=200)


def model_of(keeper, matrix):
    return keeper.gp.compile(TEXT, {"X": matrix, "y": Y, "w": np.ones(200)})


def test_a_job_and_its_model_outlast_a_restart(keeper):
    model = model_of(keeper, sparse.csr_array(X))
    many = points(2000)
    job = model.submit_points(many, chunk_size=1)
    assert await_progress(job) < len(many)
    keeper.restart()
    expected = (Y - many @ X.T) @ X
    assert_allclose(job.wait()["gradients"], expected, rtol=1e-11, atol=1e-11)
    assert_allclose(model.value_and_grad(many[0])[1], expected[0], rtol=1e-11)


@pytest.mark.parametrize("resampling", [{"bootstraps": 3}, {"folds": 3}], ids=str)
def test_weights_are_of_rows_and_not_of_entries(keeper, resampling):
    results, expected = (
        model_of(keeper, matrix).submit_fits(weights="w", **resampling).wait()
        for matrix in (sparse.csr_array(X), X)
    )
    assert results.keys() == expected.keys()
    for name in expected:
        assert_allclose(results[name], expected[name], rtol=1e-7, equal_nan=False)
