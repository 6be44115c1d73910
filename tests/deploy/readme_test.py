"""A new user follows the README on a bare Debian 12. Docker and the wheel have their own tests."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from deploy.debian import bare_debian, pip_settings

pytestmark = pytest.mark.readme


def readme_blocks(root):
    return re.findall(r"^```(\w*)\n(.*?)^```", (root / "README.md").read_text(), re.M | re.S)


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
    blocks = [block for block in readme_blocks(root) if ".whl" not in block[1]]
    assert {language for language, _ in blocks} == {"", "sh", "console", "python"}
    script = "set -eux; cd /gradport\n" + "".join(as_commands(*block) for block in blocks)
    (tmp_path / "walk").write_text(script + "~/.local/bin/gradport --version\nls gradport_*.deb\n")
    subprocess.run(["git", "archive", "-o", tmp_path / "source.tar", "HEAD"], cwd=root, check=True)

    hooks, variables = pip_settings()
    variables += ["HOME=/root", "PATH=/usr/sbin:/usr/bin"]
    hooks += [
        'mkdir "$1/gradport"',
        f"tar-in {tmp_path}/source.tar /gradport",
        f"upload {tmp_path}/walk /walk",
        f'chroot "$1" env -i {shlex.join(variables)} bash /walk',
    ]
    bare_debian(Path(os.devnull), *(f"--customize-hook={hook}" for hook in hooks))
