"""Two ranks on hosts of their own: network namespaces that a virtual cable joins."""

import contextlib
import os
import subprocess

import numpy as np
import pytest

import gradport
from bench.mpi import SETTINGS
from ranks.models import answers, assert_agree, random_model, table

pytestmark = pytest.mark.deploy

ADDRESSES = ["192.0.2.1", "192.0.2.2"]  # Kept for examples, and reachable only in the namespaces.


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@pytest.fixture
def hosts():
    names = [f"gradport-{os.getpid()}-{k}" for k in range(2)]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            ip("netns", "add", name)
            cleanup.callback(ip, "netns", "delete", name)
        ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", names[1])
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "wire")
            for device in "lo", "wire":
                ip("-n", name, "link", "set", device, "up")
        yield names


def test_ranks_agree_across_a_network(hosts, gp, programs, tmp_path):
    # Open MPI starts its daemon on the other host through this, in place of ssh.
    agent = tmp_path / "agent"
    agent.write_text(
        f"#!/bin/sh\nshift\n"
        f'exec ip netns exec {hosts[1]} unshare --uts sh -c "hostname second; $*"\n'
    )
    agent.chmod(0o755)
    settings = SETTINGS | {
        "OMPI_MCA_plm_rsh_agent": str(agent),
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "wire",
        "OMPI_MCA_oob_tcp_if_include": "wire",
    }
    command = ["ip", "netns", "exec", hosts[0], "mpirun", "--host", ",".join(ADDRESSES)]
    command += [programs / "gradport-server-mpi", "--exit-on-stdin-close"]
    command += ["--listen", f"unix:{tmp_path}/socket"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | settings, **pipes) as launcher:
        assert launcher.stdout.readline().startswith("listening on")
        with gradport.connect(f"unix:{tmp_path}/socket") as ranks:
            assert ranks.info()["ranks"][1]["host"] == "second"
            text, data = random_model(0), table(1001)
            sharded = ranks.compile(text, data, shard=list(data))
            assert_agree(answers(sharded), answers(gp.compile(text, data)))
            large = np.random.default_rng(0).random((1_000_000, 4))
            np.testing.assert_array_equal(np.asarray(ranks.upload(large, shard=True)), large)
    assert launcher.returncode == 0
