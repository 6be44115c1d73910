"""Who gets in, and what one tenant can learn of another."""

import os
import queue
import stat
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pytest

import gradport
from gradport.v1 import jobs_pb2, service_pb2
from operations.lab import (
    SERVING,
    TEXT,
    TOKENS,
    X,
    call,
    check,
    compile_model,
    complaint,
    eventually,
    refused,
)
from server.wire import Wire, request_type

HEALTH = "/grpc.health.v1.Health/Check"


def devices(address, **variables):
    command = ["gradport", "devices", "--server", address]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def certificate(folder, name, signer=None):
    """The paths of a certificate for this machine, with `name` as its common name, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-subj", f"/CN={name}"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-out", cert, "-keyout", key]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-CA", signer[0], "-CAkey", signer[1]] if signer else []
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


def tenant_over_tls(lab, **credentials):
    with gradport.connect(f"tls://{lab.address}", **credentials) as gp:
        return gp.info()["tenant"]


def test_every_method_wants_a_token_but_health_does_not(lab):
    lab.start("--state-dir", lab.folder / "state")
    channel = lab.wire().channel
    services = [
        service_pb2.DESCRIPTOR.services_by_name["Gradport"],
        jobs_pb2.DESCRIPTOR.services_by_name["Jobs"],
    ]
    for method in (method for service in services for method in service.methods):
        start = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
        for header in [], [("authorization", "Bearer " + TOKENS["ann"][:-1])]:
            with refused("UNAUTHENTICATED", "token"):
                list(start(iter([b""]), metadata=header))
    assert channel.unary_unary(HEALTH)(b"") == SERVING
    assert lab.wire("ann")("GetInfo").tenant == "ann"
    assert devices(lab.address, GRADPORT_TOKEN=TOKENS["bob"] + "\n").returncode == 0
    assert "GRADPORT_TOKEN" in devices(lab.address).stderr
    assert "visible ASCII" in devices(lab.address, GRADPORT_TOKEN="a\nb").stderr
    assert "secret-of" not in lab.log()


def test_a_handle_of_another_tenant_is_like_one_that_never_was(lab):
    lab.start()
    ann, bob = lab.wire("ann"), lab.wire("bob")
    before = bob("GetInfo")
    array, model = ann.upload(X).handle, compile_model(ann)
    tape = ann("Evaluate", **call(model), keep_tape=True).tape

    def answer(ask, handle):
        with pytest.raises(grpc.RpcError) as error:
            ask(handle)
        return error.value.code(), error.value.details().replace(handle, "")

    for handle, ask in [
        (array, bob.download),
        (array, lambda handle: bob("Compile", text=TEXT, data={"x": {"handle": handle}})),
        (model, lambda handle: bob("Evaluate", **call(handle))),
        (model, lambda handle: list(bob("Fit", model=handle))),
        (tape, lambda handle: bob("Evaluate", tape=handle)),
        (array, lambda handle: bob("Release", handles=[handle])),
    ]:
        assert answer(ask, handle) == answer(ask, "never")
    assert bob("GetInfo") == before

    # Sending the same things costs him what it cost her, and releasing them takes nothing of hers.
    assert (bob.upload(X).handle, compile_model(bob)) == (array, model)
    bob("Evaluate", **call(model), keep_tape=True)
    assert bob("GetInfo").usage == ann("GetInfo").usage
    bob("Release", handles=[array, model])
    check(ann("Evaluate", **call(model)))


def test_jobs_belong_to_their_tenant_across_a_restart(lab):
    flags = "--state-dir", lab.folder / "state"
    lab.start(*flags)
    job = lab.connect("ann").compile(TEXT, {"x": X}).submit_points([[2.0]], request_id="mine")
    values = job.wait()["values"]
    lab.stop()
    lab.start(*flags)

    bob = lab.connect("bob")
    assert not list(bob.jobs())
    for action in "status", "fetch", "wait", "cancel", "delete":
        with pytest.raises(gradport.NotFound, match="no job has the id"):
            getattr(bob.job(job.id), action)()
    own = bob.compile(TEXT, {"x": X}).submit_points([[3.0]], request_id="mine")
    assert own.wait()["values"] != values
    own.delete()
    assert lab.connect("ann").job(job.id).fetch()["values"] == values
    assert stat.S_IMODE((lab.folder / "state/gradport-jobs").stat().st_mode) == 0o700


def test_sighup_changes_the_tokens_even_of_open_streams(lab):
    lab.start()
    ann = lab.wire("ann")
    request = request_type("Evaluate")(**call(compile_model(ann)))
    requests = queue.SimpleQueue()
    replies = ann.method("EvaluateStream")(iter(requests.get, None))

    lab.token_file.write_text(f"{TOKENS['bob']} bob")
    failure = lab.reload()
    assert "line 1: a token has at least 16" in failure["message"]
    requests.put(request)
    check(next(replies))

    # As Notepad might save it.
    lab.token_file.write_bytes(f"\ufeff# Staff\r\n\r\nann\t{TOKENS['bob']}  # New\r\n".encode())
    assert lab.reload()["event"] == "reloaded"
    requests.put(request)
    with refused("UNAUTHENTICATED"):
        next(replies)
    requests.put(None)
    check(lab.wire("bob").method("Evaluate")(request))
    assert "secret-of" not in lab.log()


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (TOKENS["ann"].encode(), "line 1: expected TENANT TOKEN"),
        (f"a {TOKENS['ann']}\nb {TOKENS['ann']}".encode(), "line 2: an earlier line"),
        (f"a '{TOKENS['ann']}'".encode(), "line 1: a token has"),
        (f"a {TOKENS['ann']}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_token_file_is_named_and_not_quoted(tmp_path, text, phrase):
    (tmp_path / "tokens").write_bytes(text)
    message = complaint("--token-file", tmp_path / "tokens")
    assert phrase in message
    assert "secret-of" not in message


def test_an_empty_token_file_gets_a_warning_and_clients_still_close(lab):
    lab.start()
    model = lab.connect("ann").compile(TEXT, {"x": X})
    lab.token_file.write_text("# Nobody.")
    lab.reload()
    assert lab.events("the token file is empty, so every call is refused")
    with pytest.raises(gradport.Unauthenticated):
        model.value([1.0])
    model.release()


def test_unsafe_or_contradictory_flags_are_refused(tmp_path):
    (cert, key), (_, other_key) = certificate(tmp_path, "a"), certificate(tmp_path, "b")
    tls = ["--tls-cert", cert, "--tls-key", key]
    for flags, phrase in [
        (["--tls-cert", cert], "go together"),
        (["--tls-client-ca", cert], "needs --tls-cert"),
        (["--tls-cert", cert, "--tls-key", other_key], "is not the key"),
        (["--tls-cert", key, "--tls-key", key], "holds no certificate"),
        ([*tls, "--tls-client-ca", key], "--tls-client-ca holds no"),
        (["--token-file", tmp_path], "cannot read"),
        (["--token-file", tmp_path / "none"], "No such file"),
        (["--private"], "unix:PATH"),
    ]:
        assert phrase in complaint(*flags)
    for address, flags in ("0.0.0.0:0", []), ("[::]:0", []), ("0.0.0.0:0", tls):
        assert "--allow-unauthenticated" in complaint("--listen", address, *flags)


def test_tls_and_a_new_certificate(lab):
    old, new = certificate(lab.folder, "old"), certificate(lab.folder, "new")
    cert, key = certificate(lab.folder, "server", old)
    lab.start("--tls-cert", cert, "--tls-key", key)
    token = TOKENS["ann"]
    connected = lab.cleanup.enter_context(
        gradport.connect(f"tls://{lab.address}", token=token, ca=old[0])
    )
    with pytest.raises(gradport.Unavailable):
        gradport.connect(lab.address, token=token)
    with pytest.raises(gradport.InvalidArgument, match="tls://"):
        gradport.connect(lab.address, ca=old[0])
    with pytest.raises(gradport.Unavailable):
        tenant_over_tls(lab, token=token, ca=new[0])

    key.write_text("half written")
    assert "--tls-key" in lab.reload()["message"]
    assert tenant_over_tls(lab, token=token, ca=old[0]) == "ann"

    certificate(lab.folder, "server", new)
    lab.reload()
    assert (
        devices(f"tls://{lab.address}", GRADPORT_TOKEN=token, GRADPORT_SERVER_CA=new[0]).returncode
        == 0
    )
    with pytest.raises(gradport.Unavailable):
        tenant_over_tls(lab, token=token, ca=old[0])
    model = connected.compile(TEXT, {"x": X})
    assert model.value_and_grad([2.0])[0] == np.sum((X - 2) ** 2)


def test_rotated_certificates_need_no_signal(lab):
    old, new = certificate(lab.folder, "old"), certificate(lab.folder, "new")
    cert, key = certificate(lab.folder, "server", old)
    lab.start("--tls-cert", cert, "--tls-key", key)
    for damage in key.unlink, lambda: key.write_text("half written"):
        damage()
        for _ in range(2):
            assert tenant_over_tls(lab, token=TOKENS["ann"], ca=old[0]) == "ann"
    assert len(lab.events("kept the old certificates")) == 2

    certificate(lab.folder, "server", new)
    assert tenant_over_tls(lab, token=TOKENS["ann"], ca=new[0]) == "ann"


def test_mutual_tls_names_the_tenant_and_health_stays_plain(lab):
    ca, other = certificate(lab.folder, "ca"), certificate(lab.folder, "other")
    cert, key = certificate(lab.folder, "server", ca)
    roots = lab.folder / "roots"
    roots.write_bytes(ca[0].read_bytes())
    lab.start("--tls-cert", cert, "--tls-key", key, "--tls-client-ca", roots, tokens=False)
    ann, stranger = certificate(lab.folder, "ann", ca), certificate(lab.folder, 'a "b"', other)

    def tenant(pair):
        return tenant_over_tls(lab, ca=ca[0], cert=pair[0], key=pair[1])

    assert tenant(ann) == "ann"
    variables = {
        "GRADPORT_SERVER_CA": ca[0],
        "GRADPORT_CLIENT_CERT": ann[0],
        "GRADPORT_CLIENT_KEY": ann[1],
    }
    assert devices(f"tls://{lab.address}", **variables).returncode == 0
    for pair in stranger, (None, None):
        with pytest.raises(gradport.Unavailable):
            tenant(pair)
    roots.write_bytes(other[0].read_bytes())
    lab.reload()
    assert tenant(stranger) == 'a "b"'
    with pytest.raises(gradport.Unavailable):
        tenant(ann)

    probe = ["gradport-server", "--check-health", "--health-listen", lab.health_address]
    assert subprocess.run(probe).returncode == 0
    plain = Wire(lab.health_address)
    with plain.channel, refused("UNIMPLEMENTED"):
        plain("GetInfo")
    lab.stop()
    assert subprocess.run(probe, capture_output=True).returncode == 1


def test_a_private_server_is_its_owners_and_ignores_a_shared_ones_variables(lab, monkeypatch):
    lab.start()
    monkeypatch.setenv("GRADPORT_TOKEN_FILE", str(lab.token_file))
    monkeypatch.setenv("GRADPORT_METRICS_LISTEN", lab.metrics_address)
    with gradport.connect() as gp:
        folder = Path(gp.address.removeprefix("unix:")).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    subprocess.run(["gradport", "explain", "-e", "1"], check=True, capture_output=True)


def test_names_stay_out_of_kernels_and_handles_out_of_the_log(lab):
    lab.start("--log-level", "debug")
    ann = lab.wire("ann")
    name = 'marker */ "; \\'
    definition = {"text": f"param `{name}`[3]; target += `{name}`**2"}
    plan = ann("Explain", call={"definition": definition, "gradient": True}, source=True)
    assert "kernel" in plan.source
    assert "marker" not in plan.source
    with refused("NOT_FOUND", "marker"):
        ann("Evaluate", model='marker"}\n{')
    entries = eventually(lambda: lab.events("call")[1:])
    assert [(e["tenant"], e["method"], e["code"]) for e in entries] == [
        ("ann", "Evaluate", "NOT_FOUND")
    ]
    assert "marker" not in lab.log()
