"""The benchmark, without JAX or PyTorch."""

import json
import math
import operator
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy

from bench import report
from bench.contestants import run_gradport
from bench.workloads import WORKLOADS, read_arrays, write_job

NUMPY = SimpleNamespace(
    sum=np.sum,
    exp=np.exp,
    tanh=np.tanh,
    softplus=lambda x: np.logaddexp(0, x),
    logsumexp=scipy.special.logsumexp,
    log=np.log,
    cumsum=np.cumsum,
    real=np.float64,
    lgamma=scipy.special.gammaln,
    sparse_product=operator.matmul,
    cholesky=np.linalg.cholesky,
    solve_lower=np.linalg.solve,
    segment_sum=lambda x, codes, count: np.add.reduceat(x, np.searchsorted(codes, range(count))),
    segment_max=lambda x, codes, count: np.maximum.reduceat(
        x, np.searchsorted(codes, range(count))
    ),
)


def result(ms, value=1.0, gradient=(3.0, 4.0)):
    numbers = {"value": [value], "gradient": {"b": list(gradient)}}
    return {"ms": ms, "kernel_ms": 1.5, "peak_bytes": 105, "resident_bytes": 50, "numbers": numbers}


def test_the_speedup_is_over_the_fastest_peer():
    results = {"gradport": result(2), "C++": result(1)}
    results |= {"jax": result(10), "torch": result(5, value=1 + 1e-14)}
    row = report.summarise(100, {"ms": 1.0}, results)
    assert (row["speedup"], row["kernel_over_read"], row["peak_over_data"]) == (2.5, 1.5, 1.05)
    assert row["failures"] == []


def test_the_last_line_has_the_mean_and_the_least():
    rows = {"a": {"speedup": 8.0}, "b": {"speedup": 0.5}, "refused": {}}
    assert report.overall(rows).endswith("2 of 3 workloads: geometric mean 2.00, least 0.50 (b)")


def test_a_peer_may_fail_to_compile_if_another_checks_the_answer():
    def results():
        return {"gradport": result(2), "C++": result(1), "torch": {"uncompiled": "too deep"}}

    row = report.summarise(100, {"ms": 1.0}, results() | {"jax": result(10)})
    assert (row["speedup"], row["failures"]) == (5, [])
    assert "torch cannot compile it: too deep" in report.describe("name", row, ["jax", "torch"])
    (failure,) = report.summarise(100, {"ms": 1.0}, results())["failures"]
    assert "no other peer checked" in failure


@pytest.mark.parametrize(
    "wrong",
    [
        {"value": 1 + 1e-8},
        {"value": None},
        {"gradient": (3.0, 4.000001)},
        {"gradient": (3.0, math.nan)},
        {"gradient": (3.0,)},
    ],
)
def test_a_mismatch_fails_and_has_no_speedup(wrong):
    row = report.summarise(100, {"ms": 1.0}, {"gradport": result(2, **wrong), "jax": result(10)})
    assert "speedup" not in row
    assert "FAILED: gradport and jax differ" in report.describe("name", row, ["jax"])


def test_a_refusal_is_reported_and_an_error_fails():
    row = report.summarise(100, {"ms": 1.0}, {"gradport": {"refused": "no\nline"}})
    assert row["failures"] == []
    assert report.describe("name", row, []).endswith("gradport refuses it: no")
    row = report.summarise(100, {"ms": 1.0}, {"gradport": {"error": "broke"}})
    assert row["failures"] == ["gradport: broke"]


def test_the_command_writes_a_table_and_json(root, programs, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADPORT_BIN", str(programs))
    monkeypatch.setenv("PYTHONPATH", str(root / "client/python"))
    command = [sys.executable, "-m", "bench", "small", "--peers", "none", "--seconds", "0"]
    command += ["--python", sys.executable, "--json", tmp_path / "out.json"]
    table = subprocess.check_output(command, cwd=root / "tests", text=True)
    record = json.loads((tmp_path / "out.json").read_text())
    row = record["workloads"]["small"]
    assert row["data_bytes"] == 1000 * (8 * 8 + 4)
    assert row["results"]["gradport"]["device"] == record["device"]["name"]
    assert record["device"]["name"] in table
    assert row["results"]["C++"]["ms"] > 0
    assert 0 < row["resident_over_data"] <= row["peak_over_data"]
    assert table.splitlines()[-2].endswith("unchecked")


def test_a_table_keeps_its_kinds_of_column_across_the_pieces_that_draw_it(tmp_path):
    X = read_arrays(write_job("claims", 0.01, 0, tmp_path)["data"])["X"]
    assert set(np.unique(X[:, :44])) == {0, 1}
    assert set(np.unique(X[:, 44:52])) == set(range(90))
    assert (X[:, 52:] % 1 != 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in WORKLOADS if name not in ("small", "chains", "gp")]
)
def test_the_text_and_the_peers_function_are_one_model(name, programs, tmp_path):
    job = write_job(name, 1e-3, 0, tmp_path)
    ours = run_gradport(programs, "", job, tmp_path / "cache", cpp=False)["gradport"]
    expected = WORKLOADS[name](1e-3).function(
        NUMPY, read_arrays(job["parameters"]), read_arrays(job["data"])
    )
    assert ours["numbers"]["value"] == [pytest.approx(expected, rel=1e-12)]
