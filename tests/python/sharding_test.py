"""Clients mark the arrays whose rows are to be split, which an ordinary server ignores."""

import pandas as pd
import pytest

import gradport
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
