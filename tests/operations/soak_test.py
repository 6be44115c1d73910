"""64 clients mix right, wrong, cancelled and abandoned calls, in rounds. They evaluate, sample and
use the local channel. After each round the server must hold no more than it did."""

import os
import queue
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

import gradport
from gradport.v1 import sample_pb2, service_pb2
from operations.lab import TEXT, TOKENS, X, call, check, compile_model, eventually, refused
from server.wire import Wire, inline, named, read, request_type

CLIENTS = 64
POSTERIOR = "data x; param b; target += -(x - b)**2"
WIDE = "data x; param b[len(x)]; target += (x - b)**2"  # Its points go through shared memory.


class Client:
    def __init__(self, lab, number, seed):
        self.lab, self.random = lab, random.Random(f"{number} {seed}")
        self.token = list(TOKENS.values())[number % len(TOKENS)]
        self.wire = Wire(lab.address, self.token)
        self.x = X + number  # An answer that was meant for another client is a wrong one.
        self.model = compile_model(self.wire, self.x)
        self.posterior = self.wire("Compile", text=POSTERIOR, data=named(x=self.x)).handle

    def point(self):
        return float(self.random.randrange(1000))

    def request(self, b, **fields):
        return request_type("Evaluate")(**call(self.model, b), **fields)

    def right(self):
        b = self.point()
        check(self.wire.method("Evaluate")(self.request(b)), b, self.x)

    def right_on_a_stream(self):
        points = [self.point() for _ in range(5)]
        replies = self.wire.method("EvaluateStream")(self.request(b) for b in points)
        for b, reply in zip(points, replies, strict=True):
            check(reply, b, self.x)

    def right_on_new_data(self):
        b, x = self.point(), X + self.random.randrange(10**5)
        array = self.wire.upload(x).handle
        model = self.wire("Compile", text=TEXT, data={"x": {"handle": array}}).handle
        check(self.wire("Evaluate", **call(model, b)), b, x)
        np.testing.assert_array_equal(self.wire.download(array), x)
        self.wire("Release", handles=[array, model])

    def right_from_a_tape_that_is_left(self):
        b = self.point()
        tape = self.wire.method("Evaluate")(self.request(b, keep_tape=True)).tape
        check(self.wire("Evaluate", tape=tape, gradient=True), b, self.x)

    def wrong(self):
        code, fields = self.random.choice(
            [
                ("INVALID_ARGUMENT", {"model": self.model, "flat": inline([1.0, 2])}),
                ("INVALID_ARGUMENT", {"definition": {"text": "sum(x"}}),
                ("NOT_FOUND", {"model": "none"}),
                ("RESOURCE_EXHAUSTED", {"definition": {"text": "-" * 300 + "x"}}),
            ]
        )
        with refused(code):
            self.wire("Evaluate", **fields)

    def wrong_token(self):
        with refused("UNAUTHENTICATED"):
            self.wire.channel.unary_unary("/gradport.v1.Gradport/GetInfo")(b"")

    def cancelled(self):
        b = self.point()
        future = self.wire.method("Evaluate").future(self.request(b))
        time.sleep(self.random.random() / 100)
        if not future.cancel():
            check(future.result(), b, self.x)

    def past_its_deadline(self):
        b = self.point()
        future = self.wire.method("Evaluate").future(self.request(b), self.random.random() / 50)
        if future.code() not in (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED):
            check(future.result(), b, self.x)

    def abandoned_stream_and_upload(self):
        wire, b = Wire(self.lab.address, self.token), self.point()
        chunks, requests = queue.SimpleQueue(), queue.SimpleQueue()
        chunks.put(service_pb2.ArrayChunk(header={"shape": [100_000]}, data=bytes(8000)))
        requests.put(self.request(b))
        with wire.channel:
            upload = wire.method("Upload").future(iter(chunks.get, None))
            replies = wire.method("EvaluateStream")(iter(requests.get, None))
            check(next(replies), b, self.x)
        assert upload.code() == grpc.StatusCode.CANCELLED
        chunks.put(None)
        requests.put(None)

    def sample(self, draws):
        options = {"chains": 2, "warmup": 5, "max_tree_depth": 2, "seed": int(self.point())}
        request = sample_pb2.SampleRequest(model=self.posterior, draws=draws, **options)
        return self.wire.method("Sample")(request)

    def right_draws(self):
        replies = list(self.sample(draws=5))
        chunks = [reply.draws for reply in replies if reply.HasField("draws")]
        b = np.concatenate([read(chunk.parameters["b"]) for chunk in chunks])
        lp = np.concatenate([read(chunk.stats["lp"]) for chunk in chunks])
        assert len(b) == 10
        np.testing.assert_allclose(lp, -np.sum((self.x - b[:, None]) ** 2, axis=1), rtol=1e-12)
        assert read(replies[-1].summary.variables[0].mean) == pytest.approx(b.mean())

    def cancelled_sampling(self):
        replies = self.sample(draws=10_000)
        assert next(replies).HasField("progress")
        time.sleep(self.random.random() / 50)
        assert replies.cancel()

    def right_on_the_local_channel(self):
        with gradport.connect(self.lab.address, token=self.token) as gp:
            model = gp.compile(WIDE, {"x": self.x})
            for _ in range(3):
                b = X + self.point()
                value, gradient = model.value_and_grad(b)
                assert value == np.sum((self.x - b) ** 2)
                np.testing.assert_array_equal(gradient, 2 * (b - self.x))
            # A client whose channel does not open falls back to gRPC, and says nothing.
            assert "memfd:gradport" in Path(f"/proc/{self.lab.process.pid}/maps").read_text()
            model.release()

    def run(self, seconds):
        actions = [
            self.right,
            self.right_on_a_stream,
            self.right_on_new_data,
            self.right_from_a_tape_that_is_left,
            self.wrong,
            self.wrong_token,
            self.cancelled,
            self.past_its_deadline,
            self.abandoned_stream_and_upload,
            self.right_draws,
            self.cancelled_sampling,
            self.right_on_the_local_channel,
        ]
        done, end = Counter(), time.monotonic() + seconds
        with self.wire.channel:
            while time.monotonic() < end:
                for action in self.random.sample(actions, len(actions)):
                    action()
                    done[action.__name__] += 1
            self.wire("Release", handles=[self.model, self.posterior])
        return done

    def warm_up(self):
        """PoCL's compiles stall every call, and could outlast a tape."""
        self.right()
        self.right_draws()
        self.right_on_the_local_channel()
        self.run(seconds=0)


def holdings(lab):
    process = Path(f"/proc/{lab.process.pid}")
    return {
        "resident_mb": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        >> 20,
        "threads": len(os.listdir(process / "task")),
        "descriptors": len(os.listdir(process / "fd")),
        "device_bytes": lab.metric("gradport_device_bytes"),
    }


@pytest.mark.parametrize(
    ("rounds", "seconds"), [(4, 3), pytest.param(10, 60, marks=pytest.mark.soak)]
)
def test_soak(lab, rounds, seconds):
    lab.start("--tape-expiry=5")
    for number in range(len(TOKENS)):
        Client(lab, number, "warm-up").warm_up()

    after, done = [], Counter()
    for seed in range(rounds):
        clients = [Client(lab, number, seed) for number in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS) as pool:
            done += sum(pool.map(lambda client: client.run(seconds), clients), Counter())
        for name in "calls_open", "arrays", "models", "tapes":
            eventually(lambda name=name: lab.metric(f"gradport_{name}") == 0)
        after.append(holdings(lab))
    print(dict(done), *after, sep="\n")

    settled, last = after[1], after[-1]  # Pools fill in the first rounds.
    assert last["resident_mb"] <= 1.1 * settled["resident_mb"]
    assert last["threads"] <= settled["threads"] + 4
    assert last["descriptors"] <= settled["descriptors"] + 4
    assert last["device_bytes"] < 1_000_000  # Less than two of the abandoned uploads.
    assert not [entry for entry in lab.events("call") if entry["level"] == "error"]
    lab.stop()
