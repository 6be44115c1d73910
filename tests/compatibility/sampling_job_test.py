"""A state folder whose server was killed in a job that samples. The folder is never written again.

tests/sampler/chains_test.cc reads its checkpoint too.
"""

import shutil
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

from jobs.keeper import Keeper

STORED = Path(__file__).with_name("sampling_job")
JOB = "a78a4bdfa7f0a111"


def test_the_job_goes_on(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    first = np.fromfile(STORED / "state/gradport-jobs/results" / JOB / "draws").reshape(32, 2, 2)
    with Keeper(tmp_path) as keeper:
        job = keeper.gp.job(JOB)
        assert_array_equal(job.wait()["draws"][:32], first)
        found = keeper.model.posterior(job)
    assert found.draws["mu"].shape == (2, 2000)
    assert abs(found.mean["mu"] - np.mean(np.arange(40) % 7)) < 4 * found.mcse["mu"]
