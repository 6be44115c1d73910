"""A new user follows the README on a bare Debian 12. Docker and the wheel have their own tests."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from deploy.debian import bare_debian, pip_settings
from examples.pages import PAGES, blocks_of

pytestmark = pytest.mark.readme


def as_commands(block):
    if block.language == "python":
        return f"python -c {shlex.quote(block.text)}\n"
    if block.language == "console":
        command, shown = block.text.removeprefix("$ ").removesuffix("...\n").split("\n", 1)
        return f'[[ "$({command})" == {shlex.quote(shown)}* ]]\n'
    return block.text


def test_every_block_runs_in_order(root, tmp_path):
    blocks = [
        block
        for page in PAGES
        for block in blocks_of(page)
        if block.detail == "tests/deploy/readme_test.py"
        or (page.name == "README.md" and block.mark is None)
    ]
    assert {block.language for block in blocks} == {"sh", "console", "python"}
    script = "set -eux; cd /gradport\n" + "".join(map(as_commands, blocks))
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
