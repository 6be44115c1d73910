"""gradport-server as a process: its flags, its standard services and its end."""

import contextlib
import json
import signal
import subprocess
import time

import grpc
import pytest

import gradport
from server.wire import Wire, named


@contextlib.contextmanager
def started(*flags):
    command = ["gradport-server", "--exit-on-stdin-close", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        yield process, Wire(process.stdout.readline().removeprefix("listening on ").strip())


def run(*flags):
    command = ["gradport-server", "--exit-on-stdin-close", *flags]
    return subprocess.run(command, input="", capture_output=True, text=True)


@pytest.mark.parametrize("service", [b"", b"gradport.v1.Gradport"])
def test_health_says_serving(wire, service):
    check = wire.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"\x0a%c%s" % (len(service), service)) == b"\x08\x01"  # status: SERVING


@pytest.mark.parametrize(
    ("service", "message"),
    [(b"grpc.health.v1.Health", b"HealthCheckRequest"), (b"gradport.v1.Gradport", b"ArrayChunk")],
)
def test_reflection_describes_each_service(wire, service, message):
    path = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    request = b"\x22%c%s" % (len(service), service)  # file_containing_symbol
    assert message in next(wire.channel.stream_stream(path)(iter([request])))


def test_health_knows_no_other_service(wire):
    with pytest.raises(grpc.RpcError) as error:
        wire.channel.unary_unary("/grpc.health.v1.Health/Check")(b"\x0a\x01x")
    assert error.value.code() == grpc.StatusCode.NOT_FOUND


def test_sigterm_ends_it_cleanly_and_the_log_names_the_device():
    with started("--listen", "127.0.0.1:0") as (process, wire):
        device = wire("GetInfo").device.name
        health = wire.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        assert next(health) == b"\x08\x01"
        process.send_signal(signal.SIGTERM)
        assert next(health) == b"\x08\x02"  # NOT_SERVING
        assert process.wait() == 0
        assert device in process.stderr.read()


def test_a_private_server_ends_with_its_stdin_and_removes_its_socket(tmp_path):
    socket = tmp_path / "socket"
    with started("--listen", f"unix:{socket}") as (process, wire):
        assert wire("GetInfo").version
        assert socket.exists()
    assert process.returncode == 0
    assert not socket.exists()


def test_an_abandoned_tape_expires():
    with started("--listen", "127.0.0.1:0", "--tape-expiry", "0.1") as (_, wire):
        call = {"definition": {"text": "param x[2]; target += x*x"}, "inputs": named(x=[1.0, 2])}
        assert wire("Evaluate", **call, keep_tape=True).tape
        deadline = time.monotonic() + 60
        while wire("GetInfo").usage.tapes > 0:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_programs_stay_in_the_state_folder_for_the_next_server(tmp_path):
    def files_after_a_call():
        with started("--listen", "127.0.0.1:0", "--state-dir", tmp_path) as (_, wire):
            wire("Evaluate", definition={"text": "x + x"}, inputs=named(x=1.5))
        # PoCL's machine code, or the entries of NVIDIA's cache.
        paths = [*tmp_path.glob("programs/pocl/**/*.so"), *tmp_path.glob("programs/nvidia/*/*/*")]
        return {path: path.stat().st_ino for path in paths}

    first = files_after_a_call()
    assert first
    assert files_after_a_call() == first


def test_a_taken_port_a_missing_device_or_a_bad_folder_is_an_error(server, tmp_path):
    (tmp_path / "file").touch()
    for flags, phrase in [
        (["--listen", server], "cannot listen"),
        (["--listen", "127.0.0.1:0", "--device", "99"], "99"),
        (["--listen", "127.0.0.1:0", "--state-dir", tmp_path / "file"], "cannot keep programs in"),
    ]:
        result = run(*flags)
        assert (result.returncode, result.stdout) == (1, "")
        assert phrase in result.stderr


def test_devices_are_listed_without_serving(wire):
    names = [device["name"] for device in json.loads(run("--list-devices").stdout)["devices"]]
    assert names == [device.name for device in wire("ListDevices").devices]
    assert wire("GetInfo").device.name in names


def test_flags_come_from_the_environment_and_a_private_server_still_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADPORT_TAPE_EXPIRY", "7")
    monkeypatch.setenv("GRADPORT_STATE_DIR", str(tmp_path))
    with started("--listen", "127.0.0.1:0") as (_, wire):
        assert wire("GetInfo").limits.tape_expiry_seconds == 7
        assert (tmp_path / "gradport-jobs").is_dir()
        with pytest.warns(gradport.GradportWarning, match="another server is using it"):
            gradport.connect().close()
        subprocess.run(["gradport", "explain", "-e", "1"], check=True, capture_output=True)
