"""Finding a server, and leaving nothing behind on it."""

import os
import pickle
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

import gradport


def held(connection):
    usage = connection.info()["usage"]
    return usage["arrays"], usage["models"]


def test_closing_stops_a_private_server():
    with gradport.connect() as connection:
        socket = Path(connection.address.removeprefix("unix:"))
        assert socket.parent.stat().st_mode & 0o077 == 0
        array = connection.upload([1.0])
    assert not socket.parent.exists()
    with pytest.raises(gradport.Unavailable, match="closed"):
        array.numpy()
    connection.close()


def test_a_private_server_ends_with_a_killed_client(root, tmp_path_factory):
    script = (
        "import gradport; c = gradport.connect(); print(c._channel._server._process.pid); input()"
    )
    folder = tmp_path_factory.mktemp("t")  # A socket's path must be short.
    environment = os.environ | {"PYTHONPATH": str(root / "client/python"), "TMPDIR": str(folder)}
    with subprocess.Popen(
        [sys.executable, "-uc", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    ) as client:
        # Only the server holds the other end of its output, so the pipe ends when it does.
        output = os.open(f"/proc/{int(client.stdout.readline())}/fd/1", os.O_RDONLY)
        client.kill()
    assert select.select([output], [], [], 60)[0]
    assert os.read(output, 1) == b""
    os.close(output)
    assert not list(folder.rglob("*.jobs"))


def test_says_why_a_private_server_did_not_start(monkeypatch, tmp_path):
    with pytest.raises(gradport.Unavailable, match="no device 99"):
        gradport.connect(device=99)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))  # The wheel's lies beside it.
    with pytest.raises(gradport.Unavailable, match="gradport-server is not on the PATH"):
        gradport.connect()


def test_the_environment_names_a_server(server, monkeypatch):
    monkeypatch.setenv("GRADPORT_SERVER", server)
    with gradport.connect() as connection:
        assert connection.address == server
        assert connection.info()["device"] in connection.devices()["devices"]
    with pytest.raises(gradport.InvalidArgument, match="private server"):
        gradport.connect(device="gpu")


def test_a_wrong_address_fails_at_once(tmp_path):
    with pytest.raises(gradport.Unavailable, match="cannot reach unix:.*nothing"):
        gradport.connect(f"unix:{tmp_path}/nothing")


def test_handles_are_released_in_every_way():
    with gradport.connect() as watcher:
        with gradport.connect(watcher.address) as user:
            arrays = [user.upload(np.full(3, k)) for k in range(3)]
            model = user.compile("sum(x * b)", data={"x": np.ones(4)})
            assert held(user) == (3, 1)
            arrays[0].release()
            assert held(user) == (2, 1)
            del arrays[1], model
            assert held(user) == (1, 0)
            with pytest.raises(gradport.InvalidArgument):
                user.compile("data x; target += x + y", data={"x": np.ones(5)})
            assert held(user) == (1, 0)
        assert held(watcher) == (0, 0)


def test_wrong_options_name_the_choices(gp):
    with pytest.raises(gradport.InvalidArgument, match="auto, gpu, cpu"):
        gp.compile("x", schedule="fast")
    with pytest.raises(gradport.InvalidArgument, match="float64 or float32"):
        gp.compile("x", dtype=int)


def test_a_process_that_ends_without_closing_leaves_nothing(root):
    script = "import gradport, sys; a = gradport.connect(sys.argv[1]).upload([1.0]); print(a.shape)"
    environment = os.environ | {"PYTHONPATH": str(root / "client/python")}
    with gradport.connect() as watcher:
        command = [sys.executable, "-c", script, watcher.address]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (result.stdout, result.stderr) == ("(1,)\n", "")
        assert held(watcher) == (0, 0)


def test_a_private_server_lasts_as_long_as_anything_uses_it():
    connection = gradport.connect()
    process, array = connection._channel._server._process, connection.upload([1.0])
    del connection
    assert array.numpy() == [1.0]
    del array
    process.wait(60)


def test_the_token_travels_as_a_bearer_header(monkeypatch):
    def get_info(_, context):
        if dict(context.invocation_metadata()).get("authorization") != "Bearer right":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "who are you?")
        return b""

    methods = {"GetInfo": grpc.unary_unary_rpc_method_handler(get_info)}
    handler = grpc.method_handlers_generic_handler("gradport.v1.Gradport", methods)
    guard = grpc.server(ThreadPoolExecutor(1), [handler])
    address = f"127.0.0.1:{guard.add_insecure_port('127.0.0.1:0')}"
    guard.start()
    try:
        gradport.connect(address, token="right").close()
        monkeypatch.setenv("GRADPORT_TOKEN", "right")
        with gradport.connect(address) as connection:
            assert b"right" not in pickle.dumps(connection)
        with pytest.raises(gradport.Unauthenticated, match="who are you"):
            gradport.connect(address, token="wrong")
    finally:
        guard.stop(None).wait()
