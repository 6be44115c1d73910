"""buildah builds the Dockerfile, on a Debian made from this machine's mirrors."""

import json
import os
import subprocess

import pytest
from numpy.testing import assert_allclose

import gradport
from deploy.daemons import await_output, free_port, running
from deploy.debian import bare_debian

pytestmark = pytest.mark.deploy

BASE = "localhost/debian:12"


def run(*command):
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture(scope="module")
def buildah(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    command = [
        "buildah",
        f"--root={folder}/root",
        f"--runroot={folder}/run",
        "--storage-driver=vfs",
    ]
    bare_debian(folder / "base.tar")
    base = run(*command, "from", "scratch")
    run(*command, "add", base, folder / "base.tar", "/")
    run(*command, "commit", "--rm", base, BASE)
    build = ["bud", "--isolation=chroot", "--pull-never", "--format=docker", "--tag=gradport"]
    run(*command, *build, f"--build-arg=BASE={BASE}", root)
    yield command
    run(*command, "rm", "--all")
    run(*command, "rmi", "--all")


@pytest.fixture(scope="module")
def image(buildah):
    return json.loads(run(*buildah, "inspect", "--type=image", "gradport"))


@pytest.fixture(scope="module")
def inside(buildah):
    container = run(*buildah, "from", "gradport")
    return lambda *flags: [*buildah, "run", "--isolation=chroot", *flags, container, "--"]


def test_it_is_small_and_not_root(image, inside, record_property):
    size = sum(layer["size"] for layer in json.loads(image["Manifest"])["layers"])
    record_property("bytes", size)
    assert 100e6 < size < 600e6
    assert run(*inside(), "id", "--user") == "10001"
    assert run(*inside(), "cat", "/etc/OpenCL/vendors/nvidia.icd") == "libnvidia-opencl.so.1"
    assert run(*inside(), "printenv", "LD_LIBRARY_PATH") == "/usr/local/nvidia/lib64"


def test_its_server_is_healthy_and_gives_gradients_and_runs_jobs(image, inside, tmp_path):
    config, address = image["Docker"]["config"], f"127.0.0.1:{free_port()}"
    start = inside(
        f"--env=GRADPORT_LISTEN={address}",
        f"--env=GRADPORT_HEALTH_LISTEN=127.0.0.1:{free_port()}",
        "--env=GRADPORT_EXIT_ON_STDIN_CLOSE=1",
    )
    check = [*start, *config["Healthcheck"]["Test"][1:]]
    assert subprocess.run(check, stdin=subprocess.DEVNULL).returncode != 0

    lifeline, held = os.pipe()
    with running(*start, *config["Entrypoint"], log=tmp_path / "log", stdin=lifeline), open(held):
        await_output("serving", *check, stdin=subprocess.DEVNULL)
        with gradport.connect(address) as gp:
            model = gp.compile("data x; param b; target += (x - b)**2", data={"x": [1.0, 4.0]})
            assert model.value_and_grad({"b": 2.0}) == (5, {"b": -2})
            assert_allclose(model.submit_points([[2.0], [3.0]]).wait()["gradients"], [[-2], [2]])


def test_it_stops_without_the_gpu_that_was_asked_for(image, inside):
    command = [*inside("--env=GRADPORT_DEVICE=gpu", "--env=GRADPORT_LISTEN=127.0.0.1:0")]
    command += image["Docker"]["config"]["Entrypoint"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert "found no GPU" in result.stderr


def test_it_serves_nobody_until_told_whom(image, inside):
    command = [*inside(), *image["Docker"]["config"]["Entrypoint"], "--exit-on-stdin-close"]
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert "--token-file" in result.stderr
