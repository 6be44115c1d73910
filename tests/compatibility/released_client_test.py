"""A program for the first release gets the same answers from today's server.

release/ has that release's Python client as a wheel, the program, and in answers.json what the
program printed with that release's server. The folder is never written again.
"""

import json
import os
import subprocess
import sys

import pytest

from compatibility.first_release import FOLDER, WHEEL
from jobs.keeper import Keeper


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(part, (*path, key))


def test_the_released_client_gets_the_released_answers(tmp_path):
    with Keeper(tmp_path) as keeper:
        command = [sys.executable, FOLDER / "program.py", keeper.address]
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(WHEEL)})
    today = dict(leaves(json.loads(printed)))
    released = dict(leaves(json.loads((FOLDER / "answers.json").read_text())))
    assert today == {
        path: pytest.approx(value, rel=1e-8) if isinstance(value, float) else value
        for path, value in released.items()
    }
