"""A new user follows the README on a bare Debian 12. Its Docker command is image_test.py's."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from deploy.debian import bare_debian

pytestmark = pytest.mark.readme


def as_commands(language, block):
    if language == "sh":
        return "".join(line for line in block.splitlines(True) if not line.startswith("docker "))
    if language == "python":
        return f"python -c {shlex.quote(block)}\n"
    if language == "console":
        command, shown = block.removeprefix("$ ").split("\n", 1)
        return f'[[ "$({command})" == {shlex.quote(shown)}* ]]\n'
    return f"[[ $(cat examples/vote.gp) == *{shlex.quote(block.strip())} ]]\n"


def test_every_block_runs_in_order(root, tmp_path):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (root / "README.md").read_text(), re.M | re.S)
    assert {language for language, _ in blocks} == {"", "sh", "console", "python"}
    script = "set -eux; cd /gradport\n" + "".join(as_commands(*block) for block in blocks)
    (tmp_path / "walk").write_text(script + "~/.local/bin/gradport --version\nls gradport_*.deb\n")
    subprocess.run(["git", "archive", "-o", tmp_path / "source.tar", "HEAD"], cwd=root, check=True)

    # Of this machine's settings, only those that lead pip to its index go along.
    variables = ["HOME=/root", "PATH=/usr/sbin:/usr/bin"]
    hooks = ["upload /etc/pip.conf /etc/pip.conf"] if os.path.isfile("/etc/pip.conf") else []
    if index := os.environ.get("PIP_INDEX_URL"):
        variables.append(f"PIP_INDEX_URL={index}")
    if certificates := os.environ.get("PIP_CERT"):
        # Not to their usual place, which installing ca-certificates overwrites.
        hooks.append(f"upload {shlex.quote(certificates)} /pip.crt")
        variables.append("PIP_CERT=/pip.crt")
    hooks += [
        'mkdir "$1/gradport"',
        f"tar-in {tmp_path}/source.tar /gradport",
        f"upload {tmp_path}/walk /walk",
        f'chroot "$1" env -i {shlex.join(variables)} bash /walk',
    ]
    bare_debian(Path(os.devnull), *(f"--customize-hook={hook}" for hook in hooks))
