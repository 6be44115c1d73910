"""A job keeps the labels that its model's strings need."""

import numpy as np
from numpy.testing import assert_allclose

from jobs.keeper import await_progress, points

TEXT = 'data g; param b[2]; target += b[0] * (g == "south") + b[1] * (g != "south")'


def test_strings_resolve_after_a_restart(keeper):
    model = keeper.gp.compile(TEXT, {"g": ["north", "south", "west"]})
    many = points(2000)
    job = model.submit_points(many, chunk_size=1)
    assert await_progress(job) < len(many)
    keeper.restart()
    assert_allclose(job.wait()["gradients"], np.tile([1, 2], (len(many), 1)))
