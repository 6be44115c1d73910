"""Clients mark the arrays whose rows are to be split, which an ordinary server ignores."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import gradport
from gradport._arrays import to_chunks
from gradport.v1 import formula_pb2, service_pb2
from python.proxy import proxy

TEXT = "data x, y; param b; y ~ normal(b * x, 1); output mean = b * x"
TABLE = pd.DataFrame({"x": [1.0, 2.0, 4.0], "y": [2.0, 4.0, 7.0], "unused": 0})


@pytest.fixture
def spied(server):
    """An address, and for each call to it the arrays that were marked."""
    seen = []
    types = {"Compile": service_pb2.ModelDefinition, "Formula": formula_pb2.FormulaRequest}

    def spy(method, requests, forward):
        if method == "Upload":
            requests = list(requests)
            seen.append((method, service_pb2.ArrayChunk.FromString(requests[0]).header.sharded))
        elif method in types:
            requests = list(requests)
            data = types[method].FromString(requests[0]).data
            seen.append((method, {name for name in data if data[name].sharded}))
        return forward(iter(requests))

    with proxy(server, spy) as address:
        yield address, seen


def test_uploads_and_definitions_are_marked_each_time_they_are_sent(spied):
    address, seen = spied
    with gradport.connect(address) as gp:
        model = gp.compile(TEXT, TABLE, shard=["y", "unused"])
        assert seen == [("Upload", False), ("Upload", True), ("Compile", {"y"})]
        seen.clear()
        gp._channel.transport.release([model.handle])
        model._restore()
        assert ("Upload", True) in seen
        assert seen[-1] == ("Compile", {"y"})

        gp.compile(TEXT, {"x": gp.upload(TABLE["x"], shard=True), "y": TABLE["y"]})
        assert seen[-1] == ("Compile", {"x"})
        gp.formula("y ~ x", TABLE, shard=["x", "y"])
        assert seen[-2:] == [("Formula", {"x", "y"}), ("Compile", {"x", "y"})]


def test_a_name_that_the_data_lacks_is_refused(gp):
    with pytest.raises(gradport.InvalidArgument, match="shard has 'z', which the data lacks"):
        gp.compile(TEXT, TABLE, shard=["x", "z"])


def test_the_command_marks_them_too(spied, tmp_path):
    address, seen = spied
    TABLE.to_csv(tmp_path / "t.csv", index=False)

    def fit(*arguments):
        command = ["gradport", "fit", *arguments, "--inputs", "t.csv", "--server", address]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    assert fit("-e", TEXT, "--shard-rows", "y,unused").returncode == 0
    assert seen == [("Compile", {"y"})]
    assert fit("--formula", "y ~ x", "--shard-rows", "x,y").returncode == 0
    assert seen[-4:] == [*[("Upload", True)] * 2, ("Formula", {"x", "y"}), ("Compile", {"x", "y"})]
    assert 'names "z", which no --inputs gives' in fit("-e", TEXT, "--shard-rows", "z").stderr


def test_a_file_of_the_server_is_one_header(server, gp, tmp_path):
    """The proxy reads the file in the server's place."""
    headers = []

    def read_file(method, requests, forward):
        requests = list(requests) if method == "Upload" else requests
        if (
            method == "Upload"
            and (header := service_pb2.ArrayChunk.FromString(requests[0]).header).file
        ):
            headers.append((len(requests), header.file, header.sharded))
            requests = [chunk for chunk, _ in to_chunks(TABLE["x"].to_numpy())]
        return forward(iter(requests))

    data = {"x": gradport.ServerFile("in/x.npy"), "y": TABLE["y"]}
    TABLE.assign(y=[1, np.nan, 3])[["y", "unused"]].to_csv(tmp_path / "t.csv", index=False)
    with proxy(server, read_file) as address, gradport.connect(address) as through:
        found = through.compile(TEXT, data, shard="x").value({"b": 1.0})
        command = ["gradport", "fit", "-e", TEXT, "--inputs", "x=server:in/x.npy", "--inputs"]
        command += ["t.csv", "--drop-missing", "--server", address]
        refusal = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    assert found == gp.compile(TEXT, TABLE).value({"b": 1.0})
    assert headers == [(1, "in/x.npy", True), (1, "in/x.npy", False)]
    assert '"x" is on the server already, so its rows cannot be dropped' in refusal
