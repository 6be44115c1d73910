"""Damaged files never give wrong rows, and lost records never cost a file."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import gradport
from jobs.keeper import (
    DAMAGES,
    ENDLESS,
    X,
    await_progress,
    bits,
    contents,
    cut_short,
    points,
    zero_a_block,
)

POINTS = {"points": points(3001), "chunk_size": 16}
LONG = {"points": points(150_000), "chunk_size": 16}


def result_file(keeper, job, name):
    return keeper.jobs_folder / "results" / job.id / name


def array_file(keeper, array):
    (file,) = (file for file in keeper.files("arrays") if file.read_bytes() == array.tobytes())
    return file


def fetched(job):
    return {name: array.tobytes() for name, array in job.fetch().items()}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_finished_result_is_computed_again_and_stored(keeper, damage):
    job = keeper.model.submit_points(**POINTS)
    expected, files = bits(job), contents(keeper.jobs_folder / "results")
    for name in "values", "gradients", "checksums":
        damage(result_file(keeper, job, name))
        assert bits(job) == expected
        assert contents(keeper.jobs_folder / "results") == files


def test_a_lost_folder_of_results_is_computed_again(keeper):
    job = keeper.model.submit_points(**POINTS)
    expected = bits(job)
    keeper.stop()
    shutil.rmtree(keeper.jobs_folder / "results")
    keeper.start()
    assert bits(job) == expected


def test_a_running_result_that_is_damaged_still_ends_right(keeper):
    job = keeper.model.submit_points(**LONG)
    await_progress(job, 2000)
    keeper.stop()
    os.truncate(result_file(keeper, job, "gradients"), 100)
    zero_a_block(result_file(keeper, job, "values"), at=0)
    keeper.start()
    assert bits(job) == bits(keeper.model.submit_points(**LONG))


def test_a_cancelled_job_gets_its_rows_back_and_stays_cancelled(keeper):
    job = keeper.model.submit_points(**LONG)
    await_progress(job, 2000)
    status, expected = job.cancel(), fetched(job)
    os.truncate(result_file(keeper, job, "gradients"), 100)
    assert (fetched(job), job.status()) == (expected, status)


def test_a_fit_is_made_again_only_if_it_agrees_with_the_rest_of_its_row(keeper):
    job = keeper.model.submit_fits(bootstraps=3, weights="w")
    expected = bits(job)
    zero_a_block(result_file(keeper, job, "estimates"))
    assert bits(job) == expected

    # As if another release, with other resamples, had stored the results.
    other = keeper.model.submit_fits(bootstraps=3, weights="w", seed=5)
    other.wait()
    shutil.copytree(
        result_file(keeper, other, ""), result_file(keeper, job, ""), dirs_exist_ok=True
    )
    zero_a_block(result_file(keeper, job, "estimates"))
    with pytest.raises(gradport.DataLoss, match="no longer gives the same"):
        job.fetch()


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("array", [X, POINTS["points"]], ids=["data", "points"])
def test_a_damaged_array_fails_its_job_until_it_is_submitted_again(keeper, array, damage):
    expected = bits(keeper.model.submit_points(**POINTS))
    ahead = keeper.gp.compile(ENDLESS, {"x": range(10**6)}).submit_points([[1.0]])
    job = keeper.model.submit_points(**POINTS, request_id="mine")
    keeper.stop()
    damage(array_file(keeper, array))
    keeper.start()
    ahead.cancel()
    with pytest.raises(gradport.JobFailed, match="DATA_LOSS: .*the stored float64"):
        job.wait()
    assert job.status()["finished_items"] == 0
    assert keeper.model.submit_points(**POINTS, request_id="mine").id == job.id
    assert bits(job) == expected


def test_points_that_are_damaged_under_a_running_job_are_not_used(keeper):
    expected = keeper.model.submit_points(**LONG).wait()["values"]
    job = keeper.model.submit_points(**LONG)
    await_progress(job)
    keeper.process.send_signal(signal.SIGSTOP)
    zero_a_block(array_file(keeper, LONG["points"]), at=2_300_000)
    keeper.process.send_signal(signal.SIGCONT)
    with pytest.raises(gradport.JobFailed, match="DATA_LOSS"):
        job.wait()
    values = job.fetch()["values"]
    assert 0 < len(values) < len(expected)
    assert values.tobytes() == expected[: len(values)].tobytes()


def test_damaged_starts_and_inputs_are_not_used(keeper):
    starts, scale = np.array([[1.0, 0.5], [2, 1]]), np.array(1.5)
    job = keeper.model.submit_fits({"s": scale}, starts=starts)
    job.wait()
    zero_a_block(result_file(keeper, job, "flat"))
    for array in starts, scale:
        zero_a_block(file := array_file(keeper, array))
        with pytest.raises(gradport.DataLoss, match=file.name):
            job.fetch()
        file.write_bytes(array.tobytes())


def test_a_result_that_cannot_be_computed_again_is_data_loss(keeper):
    job = keeper.model.submit_points(**POINTS)
    expected = bits(job)
    zero_a_block(array_file(keeper, POINTS["points"]))
    assert bits(job) == expected
    zero_a_block(result_file(keeper, job, "values"), at=8192)
    with pytest.raises(gradport.DataLoss, match="`values` is damaged from row 1024"):
        job.fetch()
    # A new job does not inherit the damaged array, and mends it for the old one.
    assert bits(keeper.model.submit_points(**POINTS)) == bits(job) == expected


def test_a_request_that_has_changed_is_not_run(keeper):
    job = keeper.model.submit_points(**POINTS, request_id="mine")
    expected = bits(job)
    keeper.stop()
    with closing(sqlite3.connect(keeper.jobs_folder / "records.sqlite")) as records, records:
        (request,) = records.execute("SELECT request FROM requests").fetchone()
        records.execute("UPDATE requests SET request = ?", [request.replace(b"w *", b"2 *")])
    zero_a_block(result_file(keeper, job, "values"))
    keeper.start()
    with pytest.raises(gradport.DataLoss, match="request is damaged"):
        job.fetch()
    assert keeper.model.submit_points(**POINTS, request_id="mine").id == job.id
    assert bits(job) == expected


def zero_the_header(file):
    zero_a_block(file, at=0)


def empty(file):
    os.truncate(file, 0)


def zero_all_but_the_header(file):
    file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\0"))


@pytest.mark.parametrize(
    ("damage", "stop"),
    [
        (os.remove, signal.SIGKILL),
        (os.remove, signal.SIGTERM),
        (empty, signal.SIGKILL),
        (zero_the_header, signal.SIGTERM),
        (zero_all_but_the_header, signal.SIGKILL),
        (zero_a_block, signal.SIGTERM),
        (cut_short, signal.SIGTERM),
    ],
)
def test_without_records_files_are_set_aside_until_the_records_are_back(keeper, damage, stop):
    job = keeper.model.submit_points(**POINTS)
    expected = bits(job)
    keeper.stop(stop)
    records = keeper.jobs_folder / "records.sqlite"
    backup = records.read_bytes()
    files = {kind: contents(keeper.jobs_folder / kind) for kind in ("arrays", "results")}
    had_log = records.with_suffix(".sqlite-wal").exists()
    damage(records)
    had_records = records.exists()

    assert "set aside" in keeper.start_and_read_log()
    (lot,) = keeper.files("set-aside")
    assert {kind: contents(lot / kind) for kind in files} == files
    assert (lot / "records.sqlite").exists() or not had_records
    assert (lot / "records.sqlite-wal").exists() or had_records or not had_log
    with pytest.raises(gradport.NotFound, match="its record was lost"):
        job.status()
    keeper.model.submit_points(**POINTS).delete()
    keeper.stop(signal.SIGTERM)
    assert "still set aside" in keeper.start_and_read_log()
    assert {kind: contents(lot / kind) for kind in files} == files

    keeper.stop(signal.SIGTERM)
    records.write_bytes(backup)
    assert "set aside" not in keeper.start_and_read_log()
    assert {kind: contents(keeper.jobs_folder / kind) for kind in files} == files
    assert bits(job) == expected


@pytest.mark.parametrize("damage", DAMAGES)
def test_losing_the_log_of_the_records_loses_nothing(keeper, damage):
    job = keeper.model.submit_points(**POINTS)
    expected = bits(job)
    keeper.stop()
    damage(keeper.jobs_folder / "records.sqlite-wal")
    assert "set aside" not in keeper.start_and_read_log()
    assert job.status()["state"] == "succeeded"
    assert bits(job) == expected


def test_older_records_keep_their_jobs_and_the_newer_ones_are_set_aside(keeper):
    older = keeper.model.submit_points(**POINTS)
    expected = bits(older)
    backup = (keeper.jobs_folder / "records.sqlite").read_bytes()
    newer = keeper.model.submit_points(points(16))
    keeper.stop(signal.SIGTERM)
    (keeper.jobs_folder / "records.sqlite").write_bytes(backup)
    assert "set aside" in keeper.start_and_read_log()
    (lot,) = keeper.files("set-aside")
    assert (os.listdir(lot / "results"), len(os.listdir(lot / "arrays"))) == ([newer.id], 1)
    assert bits(older) == expected
