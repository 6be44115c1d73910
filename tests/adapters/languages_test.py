"""The examples in examples/clients run against a server."""

import json
import os
import subprocess
import sys

import pytest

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


def test_r_agrees_with_glm(root, server):
    table = run(
        *("Rscript", root / "examples/clients/optim.R", server),
        RETICULATE_PYTHON=sys.executable,
        PYTHONPATH=str(root / "client/python"),
    )
    names, ours, theirs = zip(*map(str.split, table.splitlines()[1:]), strict=True)
    assert names == ("alpha", "beta[0]", "beta[1]")
    assert list(map(float, ours)) == pytest.approx(list(map(float, theirs)), rel=1e-5)
