import pytest

import gradport
from bench.mpi import group_of


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def group(data_dir, tmp_path_factory):
    """Three ranks that the tests share, and which must survive them."""
    with group_of(3, "--data-dir", data_dir) as group:
        yield group
    assert group.launcher.returncode == 0


@pytest.fixture(scope="session")
def ranks(group):
    """A connection to them. `gp` is one to an ordinary server."""
    with gradport.connect(group.address) as connection:
        yield connection
