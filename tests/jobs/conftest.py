import pytest

from jobs.keeper import Keeper


@pytest.fixture(scope="session")
def program_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def keeper(tmp_path, program_cache):
    """A running server with an empty state folder, but the programs that other tests have built."""
    (tmp_path / "state").mkdir()
    (tmp_path / "state/programs").symlink_to(program_cache)
    with Keeper(tmp_path) as keeper:
        yield keeper
