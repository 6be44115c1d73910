"""A client says what its server is too old for."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gradport
from compatibility.first_release import as_first_release
from gradport.v1 import service_pb2
from python.proxy import proxy

TEXT = "data y, g; param a, u; u ~ std_normal(); y ~ normal(a + u, 1); output twice = 2 * a"
DATA = {"y": [1.0, 2.0], "g": [0, 1]}


@pytest.fixture(scope="module")
def older(server):
    with proxy(server, as_first_release) as address:
        yield address


@pytest.mark.parametrize(
    ("call", "lack"),
    [
        (lambda gp, model: model.sample(), "does not have Sample"),
        (lambda gp, model: model.submit_sample(), "cannot sample"),
        (lambda gp, model: model.fit(robust=True), "cannot compute robust errors"),
        (lambda gp, model: model.fit(level=0.9), "cannot compute intervals"),
        (lambda gp, model: model.submit_fits(folds=2, cluster="g"), "cannot take clusters"),
        (lambda gp, model: model.submit_fits(outputs=["twice"]), "cannot compute outputs in a job"),
        (lambda gp, model: model.explain(loops=True), "cannot show a kernel's loops"),
        (lambda gp, _: gp.compile(TEXT, DATA, integrate="u"), "cannot integrate parameters out"),
        (lambda gp, _: gp.compile("S", {"S": scipy.sparse.eye(2)}), "cannot take sparse matrices"),
        (lambda gp, _: gp.upload(gradport.ServerFile("x.npy")), "cannot read arrays from its own"),
    ],
)
def test_python_names_what_is_missing(older, call, lack):
    message = f"the server at {older} {lack}.*: it is older than this client"
    with gradport.connect(older) as gp, pytest.raises(gradport.Error, match=message):
        call(gp, gp.compile(TEXT, DATA))


@pytest.mark.parametrize(
    ("arguments", "lack"),
    [
        ("sample", "does not have Sample"),
        ("jobs submit --sample", "cannot sample"),
        ("fit --robust", "cannot compute robust errors"),
        ("fit --level 0.9", "cannot compute intervals"),
        ("jobs submit --folds 2 --cluster g", "cannot take clusters"),
        ("jobs submit --fit --output twice", "cannot compute outputs in a job"),
        ("explain --loops", "cannot show a kernel's loops"),
        ("fit --integrate u", "cannot integrate parameters out"),
        ("fit --inputs a=server:a.npy", "cannot read arrays from its own files"),
    ],
)
def test_the_command_names_what_is_missing(older, tmp_path, arguments, lack):
    pd.DataFrame(DATA).to_csv(tmp_path / "t.csv", index=False)
    command = ["gradport", *arguments.split(), "-e", TEXT, "--inputs", "t.csv", "--server", older]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert f"the server at {older} {lack}: it is older than this client" in result.stderr


def test_a_refused_model_may_be_too_new(older, gp):
    with gradport.connect(older) as old, pytest.raises(gradport.InvalidArgument, match="is older"):
        old.compile("unheard_of(1)")
    with pytest.raises(gradport.InvalidArgument) as refusal:
        gp.compile("unheard_of(1)")
    assert "older" not in str(refusal.value)


def test_small_integers_are_widened_for_it(server):
    sent = []

    def spy(method, requests, forward):
        if method == "Upload":
            requests = list(requests)
            sent.extend(service_pb2.ArrayChunk.FromString(chunk).data for chunk in requests)
        return as_first_release(method, iter(requests), forward)

    with proxy(server, spy) as address, gradport.connect(address) as gp:
        gp.upload(np.int8([1, -2]))
    assert b"".join(sent) == np.int32([1, -2]).tobytes()
