"""Concurrent calls that opt in run as one batch, and each gets what it would get alone."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from numpy.testing import assert_allclose

from server.wire import named, read

Y = np.random.default_rng(11).standard_normal(400_000)


@pytest.fixture(scope="module")
def call(wire):
    text = "data y; input i; param m[2], s; y ~ normal(m[i], s)"
    model = wire("Compile", text=text, data={"y": wire.upload(Y)}).handle

    def evaluate(i, s, **fields):
        inputs = named(i=i, m=[0.5, -1.0], s=float(s))
        return wire("Evaluate", model=model, inputs=inputs, gradient=True, **fields)

    return evaluate


def check(reply, i, s):
    z = (Y - [0.5, -1.0][i]) / s
    value = np.sum(-z * z / 2 - np.log(s * np.sqrt(2 * np.pi)))
    assert_allclose(read(reply.value), value, rtol=1e-12)
    assert_allclose(read(reply.gradient["m"]), np.eye(2)[i] * z.sum() / s, rtol=1e-11)
    assert_allclose(read(reply.gradient["s"]), np.sum(z * z - 1) / s, rtol=1e-11)
    assert not reply.failures


def together(clients, enough):
    """Runs each client in a loop of its own, until one has a reply that is `enough`."""
    done = threading.Event()
    deadline = time.monotonic() + 120

    def loop(client):
        try:
            while not done.is_set():
                assert time.monotonic() < deadline
                if enough(client()):
                    return
        finally:
            done.set()

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(loop, clients))


def good(call, i, s):
    first = call(i, s)
    check(first, i, s)

    def client():
        reply = call(i, s, merge=True)
        assert not reply.repeatable
        assert not reply.failures
        for ours, alone in [(reply.value, first.value)] + [
            (reply.gradient[name], first.gradient[name]) for name in "ms"
        ]:
            assert ours.shape == alone.shape
            assert_allclose(read(ours), read(alone), rtol=1e-11)
        return reply

    return client


def test_a_lone_call_runs_as_it_is(wire, call):
    alone = call(0, 2)
    programs = wire("GetInfo").usage.programs_built
    reply = call(0, 2, merge=True)
    assert (alone.repeatable, reply.repeatable, reply.merged_calls) == (True, False, 0)
    assert reply.value == alone.value
    assert wire("GetInfo").usage.programs_built == programs
    assert call(0, 2, merge=True, time_kernels=True).repeatable


def test_each_caller_gets_its_own_answer_and_others_keep_their_bits(call):
    first = call(1, 3)

    def bystander():
        assert call(1, 3) == first

    # One runs while three wait, and three are padded to four.
    clients = [good(call, k % 2, 2 + k) for k in range(4)]
    together([*clients, bystander], lambda reply: reply and reply.merged_calls == 3)


@pytest.mark.slow
def test_a_failed_point_or_a_bad_index_stays_with_its_caller(call):
    refusals = []

    def outside():
        reply = call(0, -2, merge=True)
        assert (read(reply.value), read(reply.gradient["s"])) == (-np.inf, 0)
        assert [failure.point for failure in reply.failures] == [0]
        assert "is -2" in reply.failures[0].message
        return reply

    def wrong():
        with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT") as error:
            call(7, 1, merge=True)
        assert error.value.details().endswith("is 7")
        refusals.append(error)

    clients = [good(call, 0, 2), good(call, 1, 3)]
    together([*clients, outside], lambda reply: reply.failures and reply.merged_calls)
    together([*clients, wrong], lambda _: len(refusals) > 200)
