"""The libraries other than SciPy are installed by `./dev test full` alone. So their tests are slow
ones, and import them inside fixtures, where a missing one fails and is not skipped."""

import pytest

from python.sites import FRAME, TEXT


@pytest.fixture(scope="session")
def model(gp):
    with gp.compile(TEXT, data=FRAME) as compiled:
        yield compiled
