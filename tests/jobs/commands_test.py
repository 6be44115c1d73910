"""gradport jobs and gradport batch."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jobs.keeper import DAMAGES, TEXT, X, contents, cut_short, points, zero_a_block

JOB = ["-e", TEXT, "--inputs", "x=x.npy", "--inputs", "w=w.npy", "--points", "p.npy"]


def run(*arguments, **environment):
    command = ["gradport", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def succeed(*arguments, **environment):
    result = run(*arguments, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **environment):
    result = run(*arguments, **environment)
    assert result.returncode > 0
    return result.stderr


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x", X)
    np.save("w", np.ones(len(X)))
    np.save("p", points(75))


def test_a_job_from_submit_to_delete(keeper):
    server = {"GRADPORT_SERVER": keeper.address}
    job = succeed("jobs", "submit", *JOB, **server).strip()
    assert "75 of 75" in succeed("jobs", "watch", job, **server)
    succeed("jobs", "fetch", job, "--out", "out", **server)
    values, gradients = keeper.model.value_and_grad_batch(points(75)[:16])
    assert_array_equal(np.load("out/values.npy")[:16], values)
    assert_array_equal(np.load("out/gradients.npy")[:16], gradients)

    assert "succeeded" in succeed("jobs", "cancel", job, **server)
    assert job in succeed("jobs", "list", **server)
    succeed("jobs", "delete", job, **server)
    assert json.loads(succeed("jobs", "list", "--json", **server))["disk_bytes"] == 0
    assert "no job has the id" in refusal("jobs", "get", job, **server)
    assert "give --server" in refusal("jobs", "list")


def test_weights_need_no_input(keeper):
    server = {"GRADPORT_SERVER": keeper.address}
    job = succeed("jobs", "submit", *JOB[:4], "--folds", "3", "--weights", "w", **server).strip()
    assert_allclose(keeper.gp.job(job).wait()["estimates"].mean(0)[0], X.mean(), rtol=1e-3)


def test_a_batch_runs_on_the_server_that_is_named_and_leaves_nothing_there(keeper, server):
    succeed("batch", *JOB, "--out", "there", "--server", keeper.address)
    assert keeper.gp.info()["usage"]["programs_built"] > 0
    assert list(keeper.gp.jobs()) == []
    assert "keeps no jobs" in run("batch", *JOB, "--out", "here", GRADPORT_SERVER=server).stderr
    assert sorted(os.listdir("there")) == sorted(os.listdir("here"))
    assert Path("there/gradients.npy").read_bytes() == Path("here/gradients.npy").read_bytes()


def test_shards_merge_to_the_bits_of_one_process():
    succeed("batch", *JOB, "--out", "one")
    assert sorted(os.listdir("one")) == ["batch.json", "gradients.npy", "job.json", "values.npy"]

    succeed("batch", *JOB, "--out", "run", "--shard", "1/3")
    assert "have not finished: 0,2" in refusal("batch", "merge", "run")
    slurm = {"SLURM_ARRAY_TASK_MAX": "2", "SLURM_ARRAY_TASK_COUNT": "3"}
    succeed("batch", *JOB, "--out", "run", SLURM_ARRAY_TASK_ID="0", **slurm)
    succeed("batch", *JOB, "--out", "run", JOB_COMPLETION_INDEX="2", GRADPORT_SHARDS="3")
    assert "75 rows" in succeed("batch", "merge", "run")
    for name in "values.npy", "gradients.npy":
        assert Path("run", name).read_bytes() == Path("one", name).read_bytes()

    before = sorted(Path("run").rglob("*"))
    assert "3 shards" in refusal("batch", *JOB, "--out", "run", "--shard", "0/2")
    assert "other inputs" in refusal("batch", *JOB, "--jacobian", "--out", "run", "--shard", "0/3")
    assert "running" not in run("batch", *JOB, "--out", "run", "--shard", "0/3").stderr
    assert sorted(Path("run").rglob("*")) == before

    os.remove("one/values.npy")
    succeed("batch", *JOB, "--out", "one")
    assert Path("run/values.npy").read_bytes() == Path("one/values.npy").read_bytes()
    Path("run/batch.json").write_text('{"format": "csv"}')
    assert "is damaged" in refusal("batch", "merge", "run")


def test_a_damaged_shard_is_not_merged_and_is_computed_again(keeper):
    def run_shard(index):
        return run("batch", *JOB, "--out", "run", f"--shard={index}/2", "--server", keeper.address)

    np.save("p", points(2000))
    assert run_shard(0).returncode == run_shard(1).returncode == 0
    succeed("batch", "merge", "run")
    expected = Path("run/gradients.npy").read_bytes()
    harms = [(damage, "gradients.npy") for damage in DAMAGES]
    for damage, name in [*harms, (zero_a_block, "job.json"), (cut_short, "job.json")]:
        damage(Path("run/shard-1-of-2", name))
        assert "Run these shards again: 1" in refusal("batch", "merge", "run")
        assert run_shard(1).returncode == 0
        succeed("batch", "merge", "run")
        assert Path("run/gradients.npy").read_bytes() == expected

    zero_a_block(Path("run/batch.json"))
    assert "Remove it, and run any shard" in refusal("batch", "merge", "run")
    os.remove("run/batch.json")
    assert "running" not in run_shard(0).stderr
    succeed("batch", "merge", "run")


def test_a_batch_for_other_inputs_leaves_the_files_whose_records_are_lost(keeper):
    succeed("batch", *JOB, "--out", "run", "--server", keeper.address)
    keeper.model.submit_points(points(16)).wait()
    results = contents(keeper.jobs_folder / "results")
    lost = shutil.ignore_patterns("records.*")
    shutil.copytree(keeper.jobs_folder, "run/state.gradport/gradport-jobs", ignore=lost)
    assert "set aside" in refusal("batch", *JOB, "--jacobian", "--out", "run")
    (lot,) = Path("run/state.gradport/gradport-jobs/set-aside").iterdir()
    assert contents(lot / "results") == results


def test_shards_from_different_numbers_of_cores_get_a_warning():
    for shard in 0, 1:
        cores = {"POCL_MAX_PTHREAD_COUNT": str(shard + 1)}
        succeed("batch", *JOB, "--out", "run", "--shard", f"{shard}/2", "--device", "cpu", **cores)
    warning = run("batch", "merge", "run").stderr
    assert "1 compute units" in warning and "2 compute units" in warning
    assert "last bits may differ" in warning


def test_points_under_the_default_header_of_pandas(keeper):
    pd.DataFrame(points(75)).to_csv("p.csv", index=False)
    batch = ["batch", *JOB[:-1], "p.csv", "--server", keeper.address]
    assert "--numbered-header" in run(*batch, "--out", "unsaid").stderr
    assert "warning" not in run(*batch, "--out", "said", "--numbered-header", "yes").stderr
    succeed("batch", *JOB, "--out", "npy", "--server", keeper.address)
    assert_array_equal(np.load("said/values.npy"), np.load("npy/values.npy"))
    assert len(np.load("unsaid/values.npy")) == 76


@pytest.mark.parametrize("name", ["values.npy", "job.json"])
def test_the_users_own_files_stay(keeper, name):
    os.mkdir("mine")
    shutil.copy("x.npy", Path("mine", name))
    assert "other results" in refusal("batch", *JOB, "--out", "mine")
    job = keeper.model.submit_points(points(16)).id
    fetch = ["jobs", "fetch", job, "--out", "mine", "--server", keeper.address]
    assert "other results" in refusal(*fetch)
    assert os.listdir("mine") == [name]


@pytest.mark.slow
def test_fits_that_do_not_converge_get_a_warning():
    result = run("batch", *JOB[:-2], "--random-starts", "2", "--max-iterations", "1", "--out", "o")
    assert "2 fits did not converge. The first is item 0: it stopped at the limit" in result.stderr


@pytest.mark.slow
def test_a_killed_batch_resumes():
    np.save("p", points(400_000))
    with subprocess.Popen(
        ["gradport", "batch", *JOB, "--out", "run"], stderr=subprocess.PIPE
    ) as first:
        while first.stderr.readline().split()[2:4] in ([b"queued", b"0"], [b"running", b"0"]):
            time.sleep(0.01)
        first.kill()
    assert not Path("run/values.npy").exists()
    assert "other inputs" in refusal("batch", *JOB, "--jacobian", "--out", "run")

    with closing(sqlite3.connect("run/state.gradport/gradport-jobs/records.sqlite")) as records:
        records.executescript("UPDATE jobs SET attempts = 3")  # As after three crashes.

    second = run("batch", *JOB, "--out", "run")
    assert second.returncode == 0, second.stderr
    assert int(second.stderr.split()[3]) > 0
    succeed("batch", *JOB, "--out", "one")
    assert Path("run/gradients.npy").read_bytes() == Path("one/gradients.npy").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (JOB, {}, "give --out"),
        ([*JOB, "--out", "o", "--shard", "3/3"], {}, "I from 0"),
        ([*JOB, "--out", "o"], {"JOB_COMPLETION_INDEX": "1"}, "GRADPORT_SHARDS"),
        ([*JOB, "--out", "o", "--minimize"], {}, "excludes"),
        ([*JOB[:-2], "--out", "o"], {}, "give one of"),
        ([*JOB[:-1], "x.npy", "--out", "o"], {}, "2 columns"),
    ],
)
def test_a_wrong_batch_leaves_nothing(arguments, environment, message):
    assert message in refusal("batch", *arguments, **environment)
    assert not Path("o").exists()
