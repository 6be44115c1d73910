import pytest

from operations.lab import Lab


@pytest.fixture
def lab(tmp_path, programs):
    lab = Lab(tmp_path, programs)
    with lab.cleanup:
        yield lab
