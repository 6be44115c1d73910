"""A batch folder is resumed only by a job with its fingerprint, so these must never change."""

import json
import subprocess
from pathlib import Path

import grpc
import pytest
from google.protobuf import json_format

from gradport.v1 import jobs_pb2
from jobs.keeper import Keeper

MODEL = "data g, X, w; param a[levels(g)], b[2]; target += -w * (a[g] + X @ b - 1) ** 2"
TABLE = "g,u,v,w\nwest,1.5,no,1\neast,2,yes,1\nwest,-3,yes,1\n"


@pytest.fixture(scope="module")
def keeper(tmp_path_factory):
    with Keeper(tmp_path_factory.mktemp("fingerprints")) as keeper:
        yield keeper


@pytest.mark.parametrize(
    ("flags", "fingerprint"),
    [
        (
            "--points points.csv --jacobian --chunk-size 300 --dtype float32",
            "dd91c96baf7bca46c667072c3241997f0e3a09a93057633580d435c984fcb9a3",
        ),
        (
            "--random-starts 3 --seed 18446744073709551615 --minimize --max-iterations 2",
            "852654873c09d6c48c37178911509a8f52bf594f02fa569a0d4ea1e411474e23",
        ),
        (
            "--bootstraps 2 --weights w --max-hessian-size 1000",
            "e2aa0d79e82f2f9aa7911860e60fd7f6f48fd4ba660ea1f2c88779ed1c5b6a86",
        ),
        (
            "--sample --chains 2 --warmup 3 --draws 4 --thin 2 --keep b --low-rank --seed 5",
            "b44124322834691e483e2b9027eac17d0a44fa1a47bd23d7a55d80fbcbfddc79",
        ),
        (
            "--fit --integrate a --quadrature 3",
            "2e808146b3d4f9b2c3803796535ced8b378ef0f501d1e58e8ac9df9c5aed83d9",
        ),
    ],
)
def test_of_the_command(keeper, tmp_path, monkeypatch, flags, fingerprint):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)
    Path("points.csv").write_text("a0,a1,b0,b1\n1,2,3,4.5\n")
    job = ["-e", MODEL, "--inputs", "t.csv", "--inputs", "X=t.csv:u,v", *flags.split()]
    command = ["gradport", "jobs", "submit", *job, "--json", "--server", keeper.address]
    assert json.loads(subprocess.check_output(command))["fingerprint"] == fingerprint


@pytest.mark.parametrize("unknown_field", [b"", b"\xf8\x7f\x01"])
def test_of_a_request_however_it_is_spelled(keeper, unknown_field):
    sparse = {
        "row_starts": {"integers": [0, 1]},
        "columns": {"integers": [1]},
        "values": {"values": [5]},
    }
    definition = {
        "text": "data S, e1; param b[2]; target += S @ b + e1",
        "data": {
            "e1": {"values": [1]},
            "é": {"values": [2]},
            "S": {"shape": [1, 2], "csr": sparse},
        },
        "fitted": {"facts": {"unused": {"values": [-0.0, 0.1]}, "": {"integers": [-1, 300]}}},
    }
    evaluations = {"points": {"shape": [1, 2], "values": [1, 2]}}
    request = json_format.ParseDict(
        {"definition": definition, "evaluations": evaluations}, jobs_pb2.JobRequest()
    )
    with grpc.insecure_channel(keeper.address) as channel:
        submit = channel.unary_unary("/gradport.v1.Jobs/Submit")
        job = jobs_pb2.Job.FromString(submit(request.SerializeToString() + unknown_field))
    assert job.fingerprint == "7f945e9c52c7d6b10963c50eeb4a641f3b309193ffcc56c10f3ddd31ea4462fb"
