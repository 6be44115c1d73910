"""A file system that is really full, which takes root to make."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from numpy.testing import assert_array_equal

import gradport
from jobs.keeper import Keeper, await_progress, points

pytestmark = pytest.mark.deploy


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
    yield disk
    # The builder of a killed server may take a moment to follow it.
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_build_fails_in_plain_words_however_little_room_is_left(small_disk):
    filler = small_disk / "filler"
    with Keeper(small_disk) as keeper:
        for power, free in enumerate([0, 40_000, 400_000, 1_000_000, 3_000_000]):
            model = keeper.gp.compile(f"param b; target += b * sin({'b * ' * power}b)")
            with filler.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - free)
            with pytest.raises(gradport.Error, match="No space left"):
                model.value_and_grad([0.0])
            filler.unlink()
            assert model.value_and_grad([0.0])[0] == 0


def test_a_server_restarts_on_it_and_deleting_one_job_lets_another_finish(small_disk):
    with Keeper(small_disk) as keeper:
        expected = keeper.model.submit_points(points(30_000), chunk_size=16).wait()
        large = keeper.model.submit_points(points(400_000), chunk_size=16)
        large.cancel()
        second = keeper.model.submit_points(points(30_000), chunk_size=16)
        await_progress(second)
        subprocess.run(["cp", "/dev/zero", small_disk / "filler"], stderr=subprocess.DEVNULL)
        with pytest.raises(gradport.ResourceExhausted, match="No space left"):
            keeper.model.submit_points(points(5000, seed=1))
        keeper.restart()
        time.sleep(2)
        assert second.status()["finished_items"] < 30_000
        large.delete()
        assert_array_equal(second.wait()["gradients"], expected["gradients"])


@pytest.mark.parametrize("restart", [None, signal.SIGKILL, signal.SIGTERM])
def test_jobs_wait_on_it_and_a_cancellation_is_stored(small_disk, restart):
    with Keeper(small_disk) as keeper:
        first, second = (keeper.model.submit_points(points(100_000), chunk_size=16) for _ in "ab")
        await_progress(first)
        if restart:
            keeper.stop(restart)
        subprocess.run(["cp", "/dev/zero", small_disk / "filler"], stderr=subprocess.DEVNULL)
        if restart:
            keeper.start()
        while "the disk of the state folder" not in (status := first.status())["message"]:
            assert status["state"] in ("queued", "running")
            time.sleep(0.01)
        assert first.cancel()["state"] == "cancelled"
        keeper.restart()
        assert first.status()["state"] == "cancelled"
        kept = first.fetch()["values"]
        (small_disk / "filler").unlink()
        assert_array_equal(second.wait()["values"][: len(kept)], kept)
