"""Servers that restart or forget, and copies in other processes."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradport
from python.sites import FLAT, FRAME, GRADIENT, TEXT, VALUE, assert_close


class Server:
    """One that can be started again at the same address."""

    def __init__(self):
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        command = ["gradport-server", "--listen", self.address, "--exit-on-stdin-close"]
        self.process = subprocess.Popen(
            [*command, "--log-level", "warn"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.address = self.process.stdout.readline().split()[-1].decode()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def restart(self):
        self.kill()
        self.start()


@pytest.fixture(scope="module")
def mortal():
    server = Server()
    yield server
    server.kill()


@pytest.fixture
def connection(mortal):
    # A server can take long to start on a busy GPU.
    with gradport.connect(mortal.address, reconnect_seconds=120) as connection:
        yield connection


def check(model):
    value, gradient = model.value_and_grad(FLAT)
    assert_close(value, VALUE)
    assert_close(gradient, GRADIENT)


def evict(held):
    """Makes the server forget an object behind its owner's back."""
    held._channel.transport.release([held.handle])


def counts(connection):
    usage = connection.info()["usage"]
    return usage["arrays"], usage["models"]


def test_threads_go_on_after_a_restart_and_send_the_data_once(mortal):
    sent = []
    with gradport.connect(mortal.address, progress=lambda name, *_: sent.append(name)) as gp:
        model, array = gp.compile(TEXT, data=FRAME), gp.upload(FLAT, name="point")
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(check, [model] * 12))
            sent.clear()
            mortal.restart()
            list(threads.map(check, [model] * 12))
        assert_close(array.numpy(), FLAT)
        assert sorted(sent) == ["point", "site", "x"]
        model.release()
        array.release()
        assert counts(gp) == (0, 0)


def test_a_call_waits_for_a_server_that_is_shut_down_and_comes_back(mortal, connection):
    model = connection.compile(TEXT, data=FRAME)
    check(model)
    mortal.process.terminate()
    mortal.process.communicate()
    later = threading.Timer(0.3, mortal.start)
    later.start()
    check(model)
    later.join()


def test_a_server_that_stays_away_is_an_error_until_it_returns(mortal):
    with gradport.connect(mortal.address, reconnect_seconds=0.05) as gp:
        model = gp.compile(TEXT, data=FRAME)
        mortal.kill()
        with pytest.raises(gradport.Unavailable, match=mortal.address):
            check(model)
        mortal.start()
        gp._channel.transport.call("GetInfo", b"", wait_for_ready=True, timeout=60)
        check(model)


def test_a_private_server_is_started_again():
    with gradport.connect() as gp:
        model = gp.compile(TEXT, data=FRAME)
        gp._channel._server._process.kill()
        check(model)


def test_data_that_has_changed_is_not_sent_in_place_of_the_old(connection):
    x = np.array(FRAME["x"])
    model = connection.compile(TEXT, data={"x": x, "site": FRAME["site"]})
    x[0] = 9.0
    check(model)
    evict(model)
    with pytest.raises(gradport.DataChanged, match="lost x, .* has changed"):
        check(model)
    assert counts(connection) == (0, 0)
    x[0] = 1.0
    check(model)


def test_a_model_outlasts_the_uploads_that_it_was_given(connection):
    with connection.upload(FRAME["x"]) as x:
        model = connection.compile(TEXT, data={"x": x, "site": FRAME["site"]})
    evict(model)
    check(model)


def test_what_was_only_on_the_server_is_said_to_be_lost(connection):
    model = connection.compile("A @ v", data={"A": np.ones((3, 2))})
    result = model.evaluate({"v": [1.0, 2.0]}, resident=True, keep_tape=True)
    evict(result.value)
    evict(result.tape)
    with pytest.raises(gradport.NotFound, match="lost a resident result"):
        result.value.numpy()
    with pytest.raises(gradport.NotFound, match="tape has expired"):
        result.tape.gradient(np.ones(3))


def test_a_copy_borrows_until_it_must_send(connection):
    model = connection.compile(TEXT, data=FRAME)
    pickled = pickle.dumps(model)
    with pickle.loads(pickled) as copy:
        check(copy)
    assert counts(connection) == (0, 1)
    model.release()
    with pickle.loads(pickled) as copy:
        check(copy)
        assert (copy.names, copy.labels) == (model.names, model.labels)
    with pickle.loads(pickle.dumps(connection)) as other:
        assert counts(other) == (0, 0)


def test_a_pickle_leaves_large_arrays_behind(connection):
    array = connection.upload(np.ones(20 << 20, bool), name="mask")
    pickled = pickle.dumps(array)
    assert len(pickled) < 1000
    evict(array)
    with pytest.raises(gradport.NotFound, match="lost mask, and it is too large"):
        pickle.loads(pickled).numpy()
    assert array.numpy().all()
    assert pickle.loads(pickled).numpy().all()


WORKERS = """
import multiprocessing, sys
import gradport

def inherited(point):
    return model.value_and_grad(point)

if __name__ == "__main__":
    data = {"x": [1.0, 2.0, 4.0], "site": ["b", "a", "b"]}
    model = gradport.connect().compile(sys.argv[2], data=data)
    points = [[float(b), 0.0, 0.0] for b in range(8)]
    forked = sys.argv[1] == "fork"
    for task in [model.value_and_grad, *[inherited] * forked]:
        model.value_and_grad(points[0])
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            assert [g[0] for _, g in pool.map(task, points)] == [2.0 - b for b in range(8)]
    print(model.value_and_grad(points[0])[1][0])
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_share_a_model(root, tmp_path, method):
    (tmp_path / "workers.py").write_text(WORKERS)
    result = subprocess.run(
        [sys.executable, tmp_path / "workers.py", method, TEXT],
        env=os.environ | {"PYTHONPATH": str(root / "client/python")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stdout) == (0, "2.0\n"), result.stderr
