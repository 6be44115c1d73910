"""gradport sample."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from draws.sites import DATA, SITES, TEXT

pytestmark = pytest.mark.filterwarnings("ignore::gradport.SampleWarning")

SHORT = ["--warmup", "300", "--draws", "400", "--seed", "1"]


def write_table(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def read_chain(path):
    header, *rows = [line for line in Path(path).read_text().splitlines() if line[0] != "#"]
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",", ndmin=2).T, strict=True))


@pytest.fixture
def command(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRADPORT_SERVER", server)
    write_table("table.csv", DATA)
    Path("model.gp").write_text(TEXT)
    return ["gradport", "sample", "model.gp", "--inputs", "table.csv"]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_json_and_files_have_what_python_gets(command, found):
    report = json.loads(run(*command, *SHORT, "--output", "expected", "--out", "out", "--json"))
    for field in ("mean", "sd", "mcse", "r_hat", "ess_bulk", "ess_tail"):
        assert list(report[field]) == list(found.draws)
        for name, values in found[field].items():
            assert_array_equal(report[field][name], values)
    assert_array_equal(report["quantiles"]["W"]["0.975"], found.quantiles["W"][0.975])
    assert (report["divergences"], report["gradients"]) == (found.divergences, found.gradients)
    assert report["warnings"] == found.warnings
    assert report["labels"] == {"site": SITES}

    assert sorted(os.listdir("out")) == [f"chain_{k}.csv" for k in (1, 2, 3, 4)]
    # cmdstanpy and cmdstanr need these lines, and the time after the draws.
    comments = [line for line in Path("out/chain_3.csv").read_text().splitlines() if line[0] == "#"]
    assert {"# stan_version_major = 2", "#         metric = diag_e"} <= set(comments)
    assert comments[-5:-3] == ["# Diagonal elements of inverse mass matrix:", "# nan"]
    assert re.fullmatch(r"#  Elapsed Time: [\d.]+ seconds \(Total\)", comments[-2])
    third = read_chain("out/chain_3.csv")
    assert list(third)[:2] == ["lp__", "accept_stat__"]
    assert list(third)[10:15] == ["b", "sigma", "W.1.1", "W.2.1", "W.1.2"]
    assert_array_equal(third["W.1.3"], found.draws["W"][2, :, 0, 2])
    assert_array_equal(third["n_leapfrog__"], found.stats["n_steps"][2])


def test_the_table_has_labels(command, found):
    lines = run(*command, *SHORT, "--output", "expected").splitlines()
    assert [line.split() for line in lines[:22]] == [
        line.split() for line in str(found).splitlines()[1:23]
    ]
    assert lines[2].startswith("a[north]")
    assert "draws        400 in each of 4 chains" in lines


def test_new_rows(command, found):
    write_table("new.csv", {"x": [0.0, 1.0], "site": ["west", "north"]})
    more = ["--output", "expected", "--predictive", "--new-rows", "new.csv", "--out", "out"]
    run(*command, *SHORT, *more)
    first = read_chain("out/chain_1.csv")
    assert_allclose(first["expected.2"], found.draws["a"][0, :, 1] + found.draws["b"][0])
    assert list(first)[-3:] == ["visits_rep", "y_rep.1", "y_rep.2"]


def test_a_fit_gives_the_start_and_trouble_is_only_a_warning(command):
    Path("fit.json").write_text(run("gradport", "fit", *command[2:], "--json"))
    still = ["--warmup", "0", "--draws", "5", "--max-tree-depth", "1", "--json"]
    result = subprocess.run([*command, "--inputs", "fit.json", *still], capture_output=True)
    assert result.returncode == 0
    report = json.loads(result.stdout)
    assert_allclose(report["mean"]["W"], [[0, 10, 20], [30, 40, 50]], atol=3)
    assert f"gradport: warning: {report['warnings'][0]}" in result.stderr.decode()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--predictive"], "need --out"),
        (["--new-rows", "table.csv"], "--new-rows needs"),
        (["--out", "table.csv/out"], "table.csv/out: Not a directory"),
    ],
)
def test_what_would_waste_a_run_is_refused_first(command, flags, message):
    result = subprocess.run([*command, *flags], capture_output=True, text=True)
    assert result.returncode == 1
    assert message in result.stderr


def test_a_terminal_gets_a_bar_and_ctrl_c_keeps_the_draws(command, found):
    terminal, its_other_end = pty.openpty()
    endless = [*command, *SHORT[:2], *SHORT[4:], "--draws", "1000000", "--out", "out", "--json"]
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=its_other_end) as process:
        os.close(its_other_end)
        shown = ""
        while len(re.findall(r"\rsampling \[.{20}\] +\d+% +\d+ divergences? .*? left", shown)) < 8:
            shown += os.read(terminal, 1000).decode()
        process.send_signal(signal.SIGINT)
        report = json.loads(process.stdout.read())
    os.close(terminal)
    assert process.returncode == 1
    assert not report["complete"]
    kept = np.array([read_chain(f"out/chain_{k + 1}.csv")["b"] for k in range(report["chains"])])
    assert kept.shape == (4, report["draws"])
    assert_array_equal(kept[:, :20], found.draws["b"][:, :20])
    assert report["mean"]["b"] == pytest.approx(kept.mean())


def test_any_name_makes_a_column_of_its_own(command):
    text = "param `a.b`, `a,b`, lp__; [`a.b`, `a,b`, lp__] ~ normal([10, 20, 30], 1)"
    run("gradport", "sample", "-e", text, *SHORT, "--out", "out")
    means = {name: round(draws.mean()) for name, draws in read_chain("out/chain_1.csv").items()}
    assert list(means.items())[7:] == [("a_b", 10), ("a_b_2", 20), ("lp___2", 30)]


@pytest.mark.slow
def test_arviz_reads_the_files(command, found):
    import arviz

    if not arviz.__version__.startswith("0."):
        pytest.skip("ArviZ 1 has no reader of CmdStan's files")
    run(*command, *SHORT, "--log-likelihood", "--predictive", "--out", "out")
    trace = arviz.from_cmdstan(
        "out/chain_*.csv", log_likelihood={"y": "log_lik_y"}, posterior_predictive="y_rep"
    )
    more = found.generate(log_likelihood=True, predictive=True)
    assert_array_equal(trace.posterior["W"], found.draws["W"])
    assert_array_equal(trace.log_likelihood["y"], more.log_likelihood["y"])
    assert_array_equal(trace.posterior_predictive["y_rep"], more.predictive["y"])
    for name, values in found.stats.items():
        assert_array_equal(trace.sample_stats[name], values)
