"""A real Slurm, of one node on loopback, runs the scripts of deploy/slurm."""

import contextlib
import os
import signal
import socket
import subprocess

import numpy as np
import pytest

import gradport
from bench.mpi import SETTINGS
from deploy.daemons import await_output, free_port, running
from ranks.models import answers, assert_agree, random_model, table

pytestmark = pytest.mark.deploy


@pytest.fixture
def slurm(tmp_path):
    """The environment of Slurm's commands."""
    host = socket.gethostname().split(".")[0]
    (tmp_path / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser=root
        AuthInfo=socket={tmp_path}/munge
        StateSaveLocation={tmp_path}/controller
        SlurmdSpoolDir={tmp_path}/node
        SlurmctldPidFile={tmp_path}/controller.pid
        SlurmdPidFile={tmp_path}/node.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MailProg=/bin/true
        SelectType=select/cons_tres
        SlurmdParameters=config_overrides
        NodeName={host} NodeAddr=127.0.0.1 CPUs=2
        PartitionName=all Nodes=ALL Default=YES
    """)
    (tmp_path / "key").write_bytes(os.urandom(64))
    munge = ["munged", "--foreground", "--force", f"--socket={tmp_path}/munge"]
    munge += [f"--{name}-file={tmp_path}/{name}" for name in ("key", "pid", "seed")]
    environment = os.environ | {"SLURM_CONF": str(tmp_path / "slurm.conf")}
    with contextlib.ExitStack() as daemons:
        daemons.enter_context(running(*munge, log=tmp_path / "munge.log"))
        await_output("MUNGE:", "munge", "--no-input", f"--socket={tmp_path}/munge")
        for name in "slurmctld", "slurmd":
            daemons.enter_context(running(name, "-D", log=tmp_path / name, env=environment))
        await_output("idle", "sinfo", env=environment)
        yield environment


def test_the_merged_shards_have_the_bits_of_one_process(root, slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", np.random.default_rng(0).normal(0, 0.1, (1003, 6)))
    job = [root / "examples/vote.gp", "--inputs", root / "examples/anes96.csv"]
    job += ["--points", "points.npy"]
    submit = ["sbatch", "--wait", "--gres=none", root / "deploy/slurm/batch.sbatch"]
    environment = slurm | {"GRADPORT_DEVICE": "cpu"}
    subprocess.run([*submit, *job, "--out", "run"], env=environment, check=True, timeout=600)
    subprocess.run(["gradport", "batch", "merge", "run"], check=True)
    subprocess.run(["gradport", "batch", *job, "--device", "cpu", "--out", "one"], check=True)

    assert len(list(tmp_path.glob("run/shard-*-of-8"))) == 8
    assert np.load("run/gradients.npy").shape == (1003, 6)
    for name in "values.npy", "gradients.npy":
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()


def test_a_job_serves_one_model_on_two_ranks_and_ends_when_one_dies(root, slurm, gp, tmp_path):
    output = tmp_path / "output"
    submit = ["sbatch", "--wait", "--gres=none", "--nodes=1", "--ntasks-per-node=2"]
    submit += [f"--output={output}", root / "deploy/slurm/server-mpi.sbatch"]
    environment = slurm | SETTINGS | {"GRADPORT_DEVICE": "cpu"}
    with subprocess.Popen([*submit, "--listen", "127.0.0.1:0"], env=environment) as job:
        try:
            await_output("listening on", "cat", output)
            with gradport.connect(output.read_text().split("listening on ")[1].split()[0]) as ranks:
                assert len(ranks.info()["ranks"]) == 2
                text, data = random_model(0), table(1001)
                sharded = ranks.compile(text, data, shard=list(data))
                assert_agree(answers(sharded), answers(gp.compile(text, data)))
            tasks = subprocess.check_output(["scontrol", "listpids", "1.0"], env=slurm, text=True)
            rows = [line.split() for line in tasks.splitlines()[1:]]
            os.kill(next(int(row[0]) for row in rows if row[-1] == "1"), signal.SIGKILL)
            assert job.wait(timeout=120) != 0
        finally:
            subprocess.run(["scancel", "--quiet", "1"], env=slurm)
