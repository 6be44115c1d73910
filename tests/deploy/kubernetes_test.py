"""A real API server, on loopback, validates the manifests. No pod runs."""

import secrets
import subprocess

import pytest

from deploy.daemons import await_output, free_port, running

pytestmark = pytest.mark.deploy


@pytest.fixture(scope="module")
def apply(root, tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("cluster"), root / ".venv/kubernetes/bin"
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), folder / "key"
    subprocess.run(["openssl", "genrsa", "-out", key], check=True)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    (folder / "config").touch()

    etcd = [tools / "etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={peers}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    api = [tools / "kube-apiserver", f"--etcd-servers={store}", f"--cert-dir={folder}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    api += [f"--token-auth-file={folder}/tokens", "--service-account-issuer=test"]
    api += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    api += ["--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"]
    kubectl = [tools / "kubectl", f"--server=https://127.0.0.1:{port}", f"--token={token}"]
    kubectl += [f"--certificate-authority={folder}/apiserver.crt", f"--cache-dir={folder}/cache"]
    kubectl += [f"--kubeconfig={folder}/config"]

    def run(manifest):
        command = [*kubectl, "apply", "--dry-run=server", "--validate=strict", "-f", "-"]
        return subprocess.run(command, input=manifest, capture_output=True, text=True, env={})

    with running(*etcd, log=folder / "etcd.log", env={}), running(*api, log=folder / "log", env={}):
        await_output("Active", *kubectl, "get", "namespace", "default", env={})
        yield run


@pytest.mark.parametrize(("name", "objects"), [("service", 3), ("batch", 1)])
def test_it_takes_each_manifest_and_no_misspelt_one(root, apply, name, objects):
    manifest = (root / f"deploy/kubernetes/{name}.yaml").read_text()
    result = apply(manifest)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("created (server dry run)") == objects
    assert "unknown field" in apply(manifest.replace("limits:", "limit:")).stderr
