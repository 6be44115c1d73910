import pytest

from server.wire import Wire


@pytest.fixture(scope="session")
def wire(server):
    wire = Wire(server)
    with wire.channel:
        yield wire
