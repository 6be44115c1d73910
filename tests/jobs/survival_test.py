"""Jobs outlast crashes and a full disk, with the bits of an undisturbed run."""

import random
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

import gradport
from gradport.v1 import jobs_pb2
from jobs.keeper import DATA, ENDLESS, TEXT, await_progress, bits, points


def submit(model, number, request_id=None):
    if number % 3 == 2:
        return model.submit_fits(bootstraps=4, weights="w", seed=number, request_id=request_id)
    return model.submit_points(points(4001, number), chunk_size=16, request_id=request_id)


def database(keeper):
    return closing(sqlite3.connect(keeper.jobs_folder / "records.sqlite"))


def finished(keeper):
    statuses = list(keeper.gp.jobs())
    unfinished = any(status["state"] in ("queued", "running") for status in statuses)
    return sum(status["finished_items"] for status in statuses), unfinished


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_kills_during_submits_and_runs_lose_nothing(keeper, kills):
    acknowledged = []

    def submit_until_killed():
        with gradport.connect(keeper.address, reconnect_seconds=0) as gp:
            model = gp.compile(TEXT, DATA)
            ready.set()
            try:
                for _ in range(3):
                    number = len(acknowledged)
                    acknowledged.append(submit(model, number, f"job {number}").id)
            except gradport.Unavailable:
                cut_short.append(number)

    for number in 0, 2:
        submit(keeper.model, number).wait()  # Builds the programs.
    moments, cut_short, resumed = random.Random(1), [], 0
    for kill in range(kills):
        ready, client = threading.Event(), threading.Thread(target=submit_until_killed)
        client.start()
        ready.wait()
        time.sleep(moments.uniform(0, 0.3 if kill % 2 else 0.01))
        keeper.stop()
        client.join()
        keeper.start()
        statuses = list(keeper.gp.jobs())
        assert set(acknowledged) <= {status["id"] for status in statuses}
        resumed += any(0 < status["finished_items"] < status["items"] for status in statuses)
        # Three kills at one point would rightly fail a job.
        before, unfinished = finished(keeper)
        while unfinished and finished(keeper) == (before, True):
            time.sleep(0.005)

    print(f"{len(acknowledged)} jobs; {len(cut_short)} submits cut short; {resumed} runs resumed")
    assert len(list(keeper.gp.jobs())) - 2 - len(acknowledged) in (0, 1)  # One may lack its reply.
    assert not (keeper.jobs_folder / "set-aside").exists()
    for number, job_id in enumerate(acknowledged):
        assert bits(keeper.gp.job(job_id)) == bits(submit(keeper.model, number)), number


def test_a_full_disk_refuses_submits_and_only_delays_a_job(keeper):
    expected = bits(keeper.model.submit_points(points(30_000), chunk_size=16))
    job = keeper.model.submit_points(points(30_000), chunk_size=16)
    unlimited = resource.prlimit(keeper.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(keeper.process.pid, resource.RLIMIT_FSIZE, (100_000, unlimited[1]))
    with pytest.raises(gradport.ResourceExhausted, match="state folder"):
        keeper.model.submit_points(points(30_000, seed=1))
    time.sleep(1.5)
    assert job.status()["state"] in ("queued", "running")
    resource.prlimit(keeper.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert bits(job) == expected
    assert len(list(keeper.gp.jobs())) == 2


@pytest.mark.parametrize(
    ("how", "state"), [(signal.SIGKILL, "failed"), (signal.SIGTERM, "running")]
)
def test_three_crashes_at_one_point_fail_a_job_and_clean_stops_do_not(keeper, how, state):
    keeper.gp.close()
    keeper.gp = gradport.connect(keeper.address)
    endless = keeper.gp.compile(ENDLESS, {"x": range(10**6)})
    job = endless.submit_points([[1.0]])
    for _ in range(3):
        while job.status()["state"] == "queued":
            time.sleep(0.01)
        assert job.status()["state"] == "running"
        time.sleep(0.3)
        keeper.restart(how=how)
    time.sleep(0.3)
    while (status := job.status())["state"] == "queued":
        time.sleep(0.01)
    assert status["state"] == state
    assert ("three times" in status["message"]) == (state == "failed")


def test_a_stop_while_a_job_loads_its_data_leaves_no_reason_to_wait(keeper):
    endless = keeper.gp.compile(ENDLESS, {"x": range(10**6)})
    endless.submit_points([[1.0]])
    keeper.stop(signal.SIGTERM)
    for delay in 0, 0.005, 0.02:
        keeper.start()
        time.sleep(delay)
        keeper.stop(signal.SIGTERM)
        with database(keeper) as records:
            stored = jobs_pb2.Job.FromString(*records.execute("SELECT job FROM jobs").fetchone())
        assert (stored.state, stored.message) == (stored.STATE_QUEUED, "")


def test_a_job_whose_file_is_lost_fails_and_the_next_one_runs(keeper):
    spoilt = keeper.model.submit_points(points(400_000), chunk_size=16)
    after = submit(keeper.model, 0)
    max(keeper.files("arrays"), key=lambda file: file.stat().st_size).unlink()
    with pytest.raises(gradport.JobFailed, match="No such file"):
        spoilt.wait()
    assert len(after.wait()["values"]) == 4001


def test_chunks_from_another_driver_are_reported(keeper):
    job = keeper.model.submit_points(points(400_000), chunk_size=16)
    await_progress(job)
    keeper.stop()
    with database(keeper) as records, records:
        stored = jobs_pb2.Job.FromString(*records.execute("SELECT job FROM jobs").fetchone())
        stored.spans[0].driver = "older"
        records.execute("UPDATE jobs SET job = ?", [stored.SerializeToString()])
    keeper.start()
    await_progress(job, stored.finished_items)
    assert [span["first_item"] for span in job.cancel()["spans"]] == [0, stored.finished_items]
    command = ["gradport", "jobs", "get", job.id, "--server", keeper.address]
    assert "a mix of" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_folder_in_use_or_from_a_newer_release_is_refused(keeper):
    def complaint():
        command = [*keeper.command, "--listen", "127.0.0.1:0"]
        result = subprocess.run(command, input="", capture_output=True, text=True)
        assert result.returncode == 1
        return result.stderr

    submit(keeper.model, 0)
    assert "another server is using it" in complaint()
    keeper.stop()
    with database(keeper) as records:
        records.execute("PRAGMA user_version = 2")
    assert "a newer release wrote it" in complaint()
    assert len(keeper.files("results")) == 1
    with database(keeper) as records:
        records.execute("PRAGMA user_version = 1")
    keeper.start()
