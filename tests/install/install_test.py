"""Installed outside the checkout, the README's first example runs and a C++ project builds."""

import os
import subprocess

import pytest

from examples.pages import blocks_of
from examples.reader import shows

pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def with_programs_of(prefix):
    return os.environ | {"PATH": f"{prefix}/bin:{os.defpath}"}


@pytest.fixture(scope="module")
def packaged(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", root / "build/CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("gradport_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert "libgrpc++" in needs and "opencl-icd" in needs
    run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


@pytest.mark.parametrize("way", ["installed", "packaged"])
def test_the_first_example_of_the_readme(root, way, request):
    prefix = request.getfixturevalue(way)
    (example,) = (block for block in blocks_of(root / "README.md") if block.language == "console")
    command, shown = example.text.removeprefix("$ ").split("\n", 1)
    printed = run(command, shell=True, cwd=prefix / "share/gradport", env=with_programs_of(prefix))
    assert shows(shown, printed)


def test_a_cmake_project_links_the_client(installed, tmp_path):
    source = installed / "share/gradport/examples/clients/cpp"
    run("cmake", "-G", "Ninja", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={installed}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "least_squares", env=with_programs_of(installed)) == "2 4\n"
