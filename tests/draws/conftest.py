import pytest

from draws import sites


@pytest.fixture(scope="package")
def model(gp):
    with gp.compile(sites.TEXT, sites.DATA) as compiled:
        yield compiled


@pytest.fixture(scope="package")
def found(model):
    return model.sample(outputs=["expected"], **sites.SHORT)
