"""What version 0.1.0 has stored opens whole. The folder of that name is never written again.

state/   A server's state folder. The tenant `default` has a finished job of points, a finished one
         of folds, and one that the server was killed in. The tenant `ann` has one job.
run/     A batch of two shards, the first of them finished.
fit.json The result of a fit whose table has labels.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import gradport
from jobs.keeper import TEXT, Keeper, contents, cut_short, flip_a_bit, zero_a_block

X = np.arange(40.0) % 7
BATCH = ["gradport", "batch", "-e", TEXT, "--inputs", "data.json", "--points", "points.npy"]
POINTS_JOB = "c9f1b261c2bf0f71"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def grid(count):
    return np.linspace([0, -1], [5, 1], count)


def assert_right(results, count):
    mu, scale = grid(count)[:, :1], np.exp(grid(count)[:, 1:])
    z = (X - mu) / scale
    assert_allclose(results["values"], stats.norm.logpdf(X, mu, scale).sum(1), rtol=1e-12)
    expected = np.c_[(z / scale).sum(1), (z * z - 1).sum(1)]
    assert_allclose(results["gradients"], expected, rtol=1e-12, atol=1e-11)


def test_a_state_folder(stored):
    with Keeper(stored) as keeper:
        jobs = {job["request_id"]: keeper.gp.job(job["id"]) for job in keeper.gp.jobs()}
        assert list(jobs) == ["points", "folds", "killed"]
        assert_right(jobs["points"].fetch(), 10)
        folds = jobs["folds"].fetch()
        assert folds["outcomes"].tolist() == [1, 1]
        assert folds["estimates"][:, 0].mean() == pytest.approx(X.mean())
        assert_right(jobs["killed"].wait(), 600)

        model = keeper.gp.compile(TEXT, {"x": X, "w": np.ones(40)})
        assert model.submit_points(grid(10), request_id="points").id == jobs["points"].id

        (stored / "tokens").write_text("ann 0123456789abcdef")
        keeper.restart("--token-file", stored / "tokens")
        with gradport.connect(keeper.address, token="0123456789abcdef") as ann:
            (job,) = ann.jobs()
            assert_right(ann.job(job["id"]).fetch(), 4)


def test_results_get_checksums_and_earlier_damage_is_found(stored):
    results = stored / "state/gradport-jobs/results" / POINTS_JOB
    zero_a_block(results / "values")
    cut_short(results / "gradients")
    with Keeper(stored) as keeper:
        assert_right(keeper.gp.job(POINTS_JOB).fetch(), 10)


def test_sound_results_are_kept_as_they_are_and_later_damage_is_found(stored):
    results = stored / "state/gradport-jobs/results" / POINTS_JOB
    values = (results / "values").read_bytes()
    with Keeper(stored) as keeper:
        keeper.restart()
        shutil.move(keeper.jobs_folder / "arrays", stored)  # So that nothing can be computed.
        assert keeper.gp.job(POINTS_JOB).fetch()["values"].tobytes() == values
        flip_a_bit(results / "values")
        keeper.restart()
        with pytest.raises(gradport.DataLoss):
            keeper.gp.job(POINTS_JOB).fetch()


@pytest.mark.parametrize("lost", ["records.sqlite", "records.sqlite-wal"])
def test_a_state_folder_without_its_records_loses_no_file(stored, lost):
    folder = stored / "state/gradport-jobs"
    (folder / lost).unlink()
    before = contents(folder)
    before.pop(Path("records.sqlite"), None)
    with Keeper(stored) as keeper:
        (lot,) = keeper.files("set-aside")
        after = contents(folder) | contents(lot)
    assert all(after[path].startswith(content) for path, content in before.items())


def test_a_shard_without_checksums_is_still_checked(stored):
    values = Path("run/shard-0-of-2/values.npy")
    cut_short(values)
    subprocess.run([*BATCH, "--out", "run", "--shard", "1/2"], check=True)
    merge = ["gradport", "batch", "merge", "run"]
    assert b"Run these shards again: 0" in subprocess.run(merge, capture_output=True).stderr
    subprocess.run([*BATCH, "--out", "run", "--shard", "0/2"], check=True)
    subprocess.run(merge, check=True)
    assert_right({name: np.load(f"run/{name}.npy") for name in ("values", "gradients")}, 32)

    # As the first release would have left a wider result, with a block lost since.
    report = json.loads(values.with_name("job.json").read_text())
    del report["crc32"]
    values.with_name("job.json").write_text(json.dumps(report))
    np.save(values, np.zeros((16, 4)))
    assert b"may be damaged" in subprocess.run(merge, capture_output=True).stderr
    subprocess.run([*BATCH, "--out", "run", "--shard", "0/2"], check=True)
    assert np.load(values).all()


def test_a_batch_that_is_half_done(stored):
    subprocess.run([*BATCH, "--out", "run", "--shard", "1/2"], check=True)
    subprocess.run(["gradport", "batch", "merge", "run"], check=True)
    assert_right({name: np.load(f"run/{name}.npy") for name in ("values", "gradients")}, 32)


def test_a_fit_still_predicts(stored, server):
    Path("new.csv").write_text("town,id\nwest,30\neast,10\n")
    command = ["gradport", "predict", "means.gp", "--inputs", "fit.json", "--inputs", "new.csv"]
    printed = subprocess.check_output([*command, "--json", "--server", server])
    assert json.loads(printed)["outputs"]["mean"] == pytest.approx([5 + 2, 1 + 0])
