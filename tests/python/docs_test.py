"""The examples of docs/python.md run as written."""

import re

import numpy as np
import pytest


@pytest.mark.slow
def test_the_examples_run(root):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.S):
        exec(example, names)
    assert np.abs(names["grad"]).max() < 1e-9
    assert names["theta"] == pytest.approx([1.0, -2.0, 0.5], abs=0.3)
    assert names["forward"].value.shape == (1000,)
