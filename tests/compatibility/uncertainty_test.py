"""A fit's JSON from the first release that stored its model and its uncertainty still predicts.

uncertainty/fit.json is never written again. It is the fit of y ~ 1 + (1 | site), where y is 1 and 3
in the east, 4 and 6 in the north, and 10 and 12 in the west.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose


def test_a_mixed_fit_predicts_with_errors(tmp_path, server):
    (tmp_path / "new.csv").write_text("site\nnorth\nsouth\n")
    fit = Path(__file__).with_name("uncertainty") / "fit.json"
    command = ["gradport", "predict", "--inputs", fit, "--inputs", tmp_path / "new.csv", "--json"]
    found = json.loads(subprocess.check_output([*command, "--server", server]))

    # The sites' means have the variance 14, of which 1 is noise. Each of those two estimates has
    # the relative variance 2 / 3, and so the share of noise has 4 / 3.
    noise = 1 / 14
    of_north = (1 - noise) + noise**2 * (14 / 3 + 4 / 3)
    assert_allclose(found["outputs"]["response"], [5 + noise, 6], rtol=1e-6)
    assert_allclose(
        found["output_std_error"]["response"], np.sqrt([of_north, 13 + 14 / 3]), rtol=1e-5
    )
