"""Jobs on a disk that is full or slow, as faulty_disk.cc makes it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradport
from operations.lab import TEXT, X, eventually

FULL = ["nospace", "frozen", "quota"]
MANY = np.arange(30_000.0)[:, None] % 100
LARGE = np.zeros((200_000, 1))


@pytest.fixture
def start(lab):
    def start(*flags):
        lab.start("--state-dir", lab.folder / "state", *flags, faulty=True)
        return lab.connect("ann")

    return start


def files(lab, kind):
    return os.listdir(lab.folder / "state/gradport-jobs" / kind)


def begin_a_job(lab, tenant):
    job = lab.connect(tenant).compile(TEXT, {"x": X}).submit_points(MANY, chunk_size=4)
    eventually(lambda: job.status()["finished_items"])
    return job


def await_waiting(job):
    assert "the disk of the state folder" in eventually(lambda: job.status()["message"])
    assert job.status()["state"] == "queued"


def check(job, points=MANY):
    expected = (X**2).sum() - 2 * X.sum() * points[:, 0] + len(X) * points[:, 0] ** 2
    assert job.wait()["values"].tolist() == expected.tolist()
    assert job.status()["message"] == ""


@pytest.mark.parametrize("fault", FULL)
def test_a_job_waits_and_says_why_and_a_submit_is_refused(lab, start, fault):
    model = start().compile(TEXT, {"x": X})
    job = begin_a_job(lab, "ann")
    lab.fault(fault)
    await_waiting(job)
    with pytest.raises(gradport.ResourceExhausted, match=r"the disk of the state folder.* is full"):
        model.submit_points([[1.0]])
    lab.fault("")
    check(job)
    assert files(lab, "results") == [job.id]
    assert len(lab.events("a job waits for room on the disk")) == 1


@pytest.mark.parametrize("fault", FULL)
def test_a_waiting_job_can_be_cancelled_and_fetched(lab, start, fault):
    start()
    job = begin_a_job(lab, "ann")
    lab.fault(fault)
    await_waiting(job)
    status = job.cancel()
    assert (status["state"], status["message"]) == ("cancelled", "")
    assert len(job.fetch()["values"]) == status["finished_items"]

    # Once there is room the cancellation reaches the disk by itself, and so outlasts a crash.
    records = lab.folder / "state/gradport-jobs/records.sqlite"
    before = records.read_bytes()
    lab.fault("")
    eventually(lambda: fault == "nospace" or records.read_bytes() != before)
    lab.process.kill()
    assert start().job(job.id).status() == status


@pytest.mark.slow
def test_jobs_that_take_turns_to_wait_are_not_taken_for_crashes(lab, start):
    start()
    jobs = [begin_a_job(lab, "ann"), lab.connect("bob").compile(TEXT, {"x": X}).submit_points(MANY)]
    lab.fault("frozen")
    for job in jobs:
        await_waiting(job)
    for _ in range(4):
        lab.stop()
        start()
        jobs = [
            lab.connect(name).job(job.id) for name, job in zip(["ann", "bob"], jobs, strict=True)
        ]
        await_waiting(jobs[0])
    lab.fault("")
    for job in jobs:
        check(job)


def test_a_job_waits_for_room_to_build_under_a_quota(lab, start):
    model = start().compile(TEXT, {"x": X})
    lab.fault("slow")
    job = model.submit_points(MANY[:16])
    eventually(lambda: job.status()["state"] == "running")
    lab.fault("quota")
    await_waiting(job)
    assert "Disk quota exceeded" in job.status()["message"]
    lab.fault("")
    check(job, MANY[:16])


def begin_a_stalled_submit(lab, pool):
    model = lab.connect("ann").compile(TEXT, {"x": X})
    lab.fault("stall")
    submit = pool.submit(model.submit_points, LARGE)
    eventually((lab.folder / "fault.stalled").exists)
    return submit


@pytest.fixture
def pool(lab):
    with ThreadPoolExecutor() as pool:
        yield pool
        lab.fault("")


def test_one_tenants_submit_holds_up_no_other(lab, start, pool):
    start()
    anns = begin_a_stalled_submit(lab, pool)
    model = lab.connect("bob").compile(TEXT, {"x": X})
    bobs = pool.submit(model.submit_points, MANY[:16])
    eventually(bobs.done)
    check(bobs.result(), MANY[:16])
    bobs.result().delete()
    assert not anns.done()
    lab.fault("")
    check(anns.result(), LARGE)


def test_submits_in_progress_share_the_quota(lab, start, pool):
    start("--job-quota=2MB")
    anns = begin_a_stalled_submit(lab, pool)
    with pytest.raises(gradport.ResourceExhausted, match="--job-quota"):
        lab.connect("bob").compile(TEXT, {"x": X}).submit_points(MANY)
    lab.fault("")
    assert isinstance(anns.exception(), gradport.ResourceExhausted)  # Its results do not fit.
    lab.connect("bob").compile(TEXT, {"x": X}).submit_points(MANY)


def test_what_a_killed_submit_left_is_removed_and_not_set_aside(lab, start, pool):
    start()
    submit = begin_a_stalled_submit(lab, pool)
    lab.process.kill()
    assert isinstance(submit.exception(), gradport.Unavailable)
    start()
    assert files(lab, "arrays") == []
    assert "set-aside" not in files(lab, "")
