import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def cli(server, tmp_path, monkeypatch):
    """Runs on the shared server, in an empty folder. Keywords become a JSON file of inputs."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, **inputs):
        Path("in.json").write_text(json.dumps(inputs))
        command = ["gradport", *map(str, arguments), "--inputs", "in.json", "--server", server]
        return subprocess.run(command, capture_output=True, text=True)

    return call


@pytest.fixture
def report(cli):
    def call(*arguments, **inputs):
        result = cli(*arguments, "--json", **inputs)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return call
