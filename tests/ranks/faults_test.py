"""What goes wrong on one rank."""

import contextlib
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import gradport
from bench.mpi import SETTINGS, group_of
from operations.lab import TEXT, TOKENS, X, begin, call, check, eventually, refused
from server.wire import Wire, inline


def compile_sharded(wire, text=TEXT, x=X):
    array = inline(x)
    array.sharded = True
    return wire("Compile", text=text, data={"x": array}).handle


@pytest.fixture
def fault(tmp_path):
    """The file that says how the second rank's OpenCL misbehaves."""
    return tmp_path / "fault"


@contextlib.contextmanager
def faulty_group(programs, fault, *flags):
    faulty = ["env", f"LD_PRELOAD={programs}/libfaulty_opencl.so", f"FAULT_FILE={fault}"]
    with group_of(3, *flags, before={1: faulty}) as group:
        try:
            yield group, Wire(group.address)
        finally:
            fault.write_text("")


def test_the_group_outlasts_a_rank_that_is_full_or_slow(programs, fault):
    with faulty_group(programs, fault) as (group, wire):
        model = compile_sharded(wire)
        check(wire("Evaluate", **call(model)))
        held = [rank.device_bytes for rank in wire("GetInfo").ranks]

        fault.write_text("full")
        with refused("RESOURCE_EXHAUSTED", "rank 1: "):
            compile_sharded(wire, x=np.arange(1e5))
        assert wire("GetInfo").ranks[1].device_bytes <= held[1]

        # The second rank's compiler never ends, so only a cancellation frees these calls.
        fault.write_text("slow")
        other = compile_sharded(wire, f"{TEXT} * cos(x + {time.time()} * b)")
        with refused("DEADLINE_EXCEEDED"):
            begin(wire, other, timeout=1).result()
        waiting = begin(wire, other)
        check(wire("Evaluate", **call(model)))
        assert waiting.cancel()
        check(wire("Evaluate", **call(model)))
        group.launcher.stdin.close()
        assert group.launcher.wait() == 0


@pytest.mark.parametrize("victim", [0, 2])
def test_a_rank_that_dies_ends_the_group(programs, fault, victim):
    with faulty_group(programs, fault) as (group, wire):
        model = compile_sharded(wire)
        check(wire("Evaluate", **call(model)))
        fault.write_text("hold")
        waiting, pids = begin(wire, model), group.pids()
        os.kill(pids[victim], signal.SIGKILL)
        assert waiting.exception().code() == grpc.StatusCode.UNAVAILABLE
        assert group.launcher.wait() != 0
        eventually(lambda: not any(os.path.exists(f"/proc/{pid}/exe") for pid in pids))


@pytest.mark.slow
def test_a_lost_device_ends_the_group(programs, fault):
    with faulty_group(programs, fault) as (group, wire):
        model = compile_sharded(wire)
        check(wire("Evaluate", **call(model)))
        fault.write_text("lost")
        with refused("UNAVAILABLE"):
            wire("Evaluate", **call(model))
        assert group.launcher.wait() != 0


def test_a_rank_with_no_device_stops_the_start():
    server = ["-n", "1", "gradport-server-mpi", "--listen", "127.0.0.1:0"]
    command = ["mpirun", *server, ":", *server, "--device", "99"]
    result = subprocess.run(
        command, env=os.environ | SETTINGS, input="", capture_output=True, text=True
    )
    assert result.returncode != 0
    assert "listening" not in result.stdout
    assert "rank 1: " in result.stderr


@pytest.mark.slow
def test_tenants_call_at_once_and_keep_their_own_memory(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("".join(f"{name} {token}\n" for name, token in TOKENS.items()))
    with group_of(2, "--token-file", tokens, "--tenant-memory", "4MB") as group:

        def calls(token):
            wire = Wire(group.address, token)
            for b in range(100):
                model = compile_sharded(wire, x=X + b % 3)
                check(wire("Evaluate", **call(model, float(b))), b, X + b % 3)
                wire("Release", handles=[model])

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(calls, 2 * list(TOKENS.values())))
        x = np.random.default_rng(0).random(700_000)
        with contextlib.ExitStack() as stack:
            for name in "ann", "bob":
                tenant = stack.enter_context(gradport.connect(group.address, token=TOKENS[name]))
                stack.enter_context(tenant.upload(x, shard=True))
            with pytest.raises(gradport.ResourceExhausted, match="--tenant-memory"):
                tenant.upload(-x, shard=True)
