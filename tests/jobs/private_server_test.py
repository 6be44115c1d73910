"""Jobs on the server that `gradport.connect()` starts."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import gradport

TEXT = "data x, w; param mu; target += -0.5 * w * (x - mu)**2"
DATA = {"x": np.arange(8.0), "w": np.ones(8)}


def bootstrap(connection):
    return connection.compile(TEXT, DATA).submit_fits(bootstraps=3, weights="w")


def check(job):
    results = job.wait()
    assert list(results["outcomes"]) == [1, 1, 1]
    np.testing.assert_allclose(results["std_errors"], np.full((3, 1), 8**-0.5))


def test_by_default_jobs_last_as_long_as_the_connection(monkeypatch):
    monkeypatch.delenv("GRADPORT_STATE_DIR", raising=False)
    with gradport.connect() as first, gradport.connect() as second:
        job = bootstrap(first)
        first._channel._server._process.kill()
        check(job)
        assert not list(second.jobs())


def test_temporary_jobs_do_not_keep_the_sockets_folder_from_being_removed():
    with tempfile.TemporaryDirectory() as parent:  # A socket's path must be short.
        folder = Path(parent, "server")
        folder.mkdir()
        command = ["gradport-server", "--private", f"--listen=unix:{folder}/socket"]
        command += ["--state-dir", "", "--exit-on-stdin-close"]
        subprocess.run(
            [*command, "--temporary-jobs", "--remove-socket-folder"], input="", check=True
        )
        assert not folder.exists()


def test_a_state_folder_keeps_them_for_one_connection_at_a_time(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADPORT_STATE_DIR", str(tmp_path))
    with gradport.connect() as first:
        kept = bootstrap(first).id
        with pytest.warns(gradport.GradportWarning, match="another server is using it"):
            second = gradport.connect()
        with second:
            check(bootstrap(second))
    with gradport.connect() as later:
        assert [status["id"] for status in later.jobs()] == [kept]
        check(later.job(kept))
