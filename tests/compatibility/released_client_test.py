"""A program for the first release gets the same answers from today's server.

release/ has that release's Python client as a wheel, the program, and in answers.json what the
program printed with that release's server. The folder is never written again.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from jobs.keeper import Keeper

RELEASE = Path(__file__).with_name("release")


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(part, (*path, key))


def test_the_released_client_gets_the_released_answers(tmp_path):
    (wheel,) = RELEASE.glob("*.whl")
    with Keeper(tmp_path) as keeper:
        command = [sys.executable, RELEASE / "program.py", keeper.address]
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(wheel)})
    today = dict(leaves(json.loads(printed)))
    released = dict(leaves(json.loads((RELEASE / "answers.json").read_text())))
    assert today == {
        path: pytest.approx(value, rel=1e-8) if isinstance(value, float) else value
        for path, value in released.items()
    }
