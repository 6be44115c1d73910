"""The examples in examples/clients run against a server."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow


def run(*command, **environment):
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=600)


def test_grpcurl(root, server):
    path = f"{root}/.venv/grpcurl/bin{os.pathsep}{os.environ['PATH']}"
    reply = json.loads(run(root / "examples/clients/grpcurl.sh", server, PATH=path))
    assert reply["value"]["values"] == [1]
    assert reply["gradient"]["b"]["values"] == [2, 4]


def test_grpcurl_samples(root, server):
    path = f"{root}/.venv/grpcurl/bin{os.pathsep}{os.environ['PATH']}"
    stream = run(root / "examples/clients/sample.sh", server, PATH=path)
    *events, last = json.loads("[" + stream.replace("}\n{", "},{") + "]")
    pieces = [event["draws"]["parameters"]["mu"] for event in events if "draws" in event]
    draws = [value for piece in pieces for value in piece["values"]]
    assert len(draws) == 1000
    assert last["summary"]["variables"][0]["mean"]["values"] == pytest.approx([sum(draws) / 1000])
    assert sum(draws) / 1000 == pytest.approx(2, abs=0.1)


def test_go(root, server):
    assert run(root / "examples/clients/go/run.sh", server) == "a = 1.166667\nb = 1.500000\n"


def test_go_samples(root, server):
    printed = run(root / "examples/clients/go/run.sh", server, "sample")
    found = np.array(re.findall(r"[ab]: 4000 draws, mean (.*), sd (.*)", printed), float)
    assert_allclose(found, [[7 / 6, np.sqrt(5 / 6)], [3 / 2, np.sqrt(1 / 2)]], atol=0.1)


def table_from_r(root, script, server):
    """The row names and columns of the table that the script prints last."""
    printed = run(
        *("Rscript", root / "examples/clients" / script, server),
        RETICULATE_PYTHON=sys.executable,
        PYTHONPATH=str(root / "client/python"),
    )
    rows = re.split(r"(?m)^ .*\n", printed)[-1].splitlines()  # Only its header is indented.
    names, *columns = zip(*map(str.split, rows), strict=True)
    return names, np.array(columns, float)


def test_r_agrees_with_glm(root, server):
    names, (ours, theirs) = table_from_r(root, "optim.R", server)
    assert names == ("alpha", "beta[0]", "beta[1]")
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_r_fits_and_samples_a_formula(root, server):
    names, (lmer, fit, mean, sd) = table_from_r(root, "formula.R", server)
    assert names == ("(Intercept)", "Days", "Subject", "sigma", "day_0", "day_10")
    assert_allclose(fit, lmer, rtol=1e-5)
    assert (abs(mean - lmer) < sd).all()
    assert_allclose(sd[:2], [9.5, 0.8], rtol=0.2)  # lmer's standard errors.
