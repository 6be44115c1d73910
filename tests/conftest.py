"""Fixtures for every pytest test.

The programs come from build/bin, or from the folder that GRADPORT_BIN names.
"""

import os
import subprocess
from pathlib import Path

import pytest

import gradport

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def root():
    """The repository's root."""
    return ROOT


@pytest.fixture(scope="session", autouse=True)
def programs():
    """The folder of gradport and gradport-server, which is put first on the PATH."""
    folder = Path(os.environ.get("GRADPORT_BIN", ROOT / "build/bin")).resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.delenv("GRADPORT_SERVER", raising=False)
        yield folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder in which `cmake --install` has put the build."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.check_output(["cmake", "--install", ROOT / "build", "--prefix", prefix])
    return prefix


@pytest.fixture(scope="session")
def server(programs):
    """The loopback address of a server that all tests share, and which must survive them."""
    command = [programs / "gradport-server", "--listen", "127.0.0.1:0", "--exit-on-stdin-close"]
    command += ["--log-level", "warn"]
    command += ["--max-elements", str(2**40)]  # So that a large card's own limit comes first.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        line = process.stdout.readline()
        assert line.startswith("listening on "), "the server did not start"
        yield line.removeprefix("listening on ").strip()
    assert process.returncode == 0


@pytest.fixture(scope="session")
def gp(server):
    """A connection to the shared server."""
    with gradport.connect(server) as connection:
        yield connection
